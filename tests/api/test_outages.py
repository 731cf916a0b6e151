"""Renewals and receipts, when a process dies or the database is away for a moment."""

import threading
import time
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from integrations.models import Connection, Installation
from integrations.services.calling import dispatch
from integrations.services.connecting import oauth, renewal_lease
from tests.api.oauth_provider import Provider, call, connect, saved
from tests.plugins import Guarded, Remote
from tests.servers.processes import wait_until

pytestmark = pytest.mark.database


@pytest.fixture
def provider(space, register, upstream):
    register(Guarded)
    connect(space, provider := Provider(upstream))
    return provider


def test_a_renewal_that_was_cut_off_is_repeated_without_a_caller(provider):
    Connection.objects.update(renewal_lease="dead", renewal_lease_ends_at=timezone.now())
    oauth.renew_idle()
    assert saved()["refresh_token"] == "refresh-token-2"
    assert Connection.objects.get().renewal_lease == ""


def test_a_living_holder_keeps_a_lease_that_lapsed_in_an_outage(provider):
    row, steps = Connection.objects.all(), []

    def contend():
        with renewal_lease.held(row):
            steps.append("second")

    with renewal_lease.held(row):
        row.update(renewal_lease_ends_at=timezone.now() - timedelta(minutes=1))
        (second := threading.Thread(target=contend)).start()
        time.sleep(renewal_lease.TAKE_OVER_SECONDS + 1)
        steps.append("first")
    wait_until(lambda: not second.is_alive())
    assert steps == ["first", "second"]


def test_a_host_that_could_not_store_the_new_token_spends_none(space, provider):
    Installation.set(key_fingerprint="of a newer key")
    provider.valid = None
    assert "encryption key" in call(space)["error"]["message"]
    assert provider.issued == 1


def test_the_outcome_of_a_write_waits_for_the_database(space, register, upstream, monkeypatch):
    def record(*arguments, real=dispatch._record):
        monkeypatch.setattr(dispatch, "_record", real)
        raise OperationalError("the database system is starting up")

    register(Remote)
    upstream.routes["/write"] = {}
    space.connect("remote", base_url=upstream.url)
    pending = space.agent().post("resolve/lookup/write/").json()
    monkeypatch.setattr(dispatch, "_record", record)
    space.decide(pending, "approve")
    assert space.api.get(f"calls/{pending['id']}/").json()["status"] == "succeeded"
    assert len(upstream.seen) == 1


def test_a_renewal_without_the_database_says_so(space, provider, monkeypatch):
    def refuse(row):
        raise OperationalError("the database system is shutting down")

    monkeypatch.setattr(renewal_lease, "held", refuse)
    provider.valid = None
    assert "database was away" in call(space)["error"]["message"]
