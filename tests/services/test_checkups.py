import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connections
from django.utils import timezone

from integrations.models import Connection, Notice, SignIns
from integrations.models.notifications import Checkup
from integrations.sdk import IntegrationError
from integrations.services.operations import checkups, notices
from tests.monitors import scripted_monitor
from tests.plugins import Remote
from tests.servers.scripted import Reply

pytestmark = pytest.mark.database


def take_turn():
    checkups.run_due()
    Checkup.objects.update(due_at=timezone.now())
    checkups.run_due()


@pytest.fixture
def remote(space, register, upstream):
    register(Remote)
    upstream.routes["/status"] = {"version": "1.0"}
    return space.connect("remote", "Mail", base_url=upstream.url)


def test_a_connection_is_tested_in_its_turn_unless_paused(space, remote, upstream):
    checkups.run_due()
    assert upstream.seen == []
    take_turn()
    checkups.run_due()
    assert (len(upstream.seen), Connection.objects.get().check_detail) == (1, "1.0")
    Connection.objects.update(status="paused")
    take_turn()
    assert len(upstream.seen) == 1


def test_only_a_scheduled_failure_becomes_a_notice(space, remote, upstream, caplog):
    space.access.data_set.channels.create(name="Ops", kinds=["test"])
    upstream.routes["/status"] = Reply({}, 404)
    space.verify(remote)
    notices.sweep()
    assert not Notice.objects.exists()
    for _ in range(2):
        take_turn()
        notices.sweep()
    assert Notice.objects.get().text.startswith("Mail: ")
    assert "The scheduled test of 'Mail' in 'handbook' failed" in caplog.text
    upstream.routes["/status"] = {"version": "1.0"}
    take_turn()
    notices.sweep()
    assert not Notice.objects.exists()


def test_refused_credentials_are_tried_daily(remote, upstream):
    upstream.routes["/status"] = Reply({}, 401)
    take_turn()
    take_turn()
    assert len(upstream.seen) == 1
    Connection.objects.update(checked_at=timezone.now() - checkups.AFTER_REFUSAL)
    take_turn()
    assert len(upstream.seen) == 2


def test_a_sync_that_succeeds_ends_the_wait_after_a_refusal(space, register, upstream):
    class Guarded(scripted_monitor()):
        def verify(self):
            self.http.get(f"{upstream.url}/status").raise_for_status()

    register(Guarded)
    connection = space.connect("watched", url=upstream.url)
    upstream.routes["/status"] = Reply({}, 401)
    take_turn()
    assert Connection.objects.get().check_kind == "auth"
    upstream.routes["/status"] = {}
    assert space.sync(connection)["status"] == "succeeded"
    take_turn()
    assert (Connection.objects.get().check_kind, Checkup.objects.get().has_failed) == ("", False)


def test_a_result_for_replaced_settings_is_dropped(space, remote, upstream):
    def edit_meanwhile(seen):
        space.edit(remote, config={"note": "new"})
        return Reply({}, 404)

    upstream.routes["/status"] = edit_meanwhile
    take_turn()
    assert len(upstream.seen) == 1
    assert (Connection.objects.get().checked_at, Checkup.objects.get().has_failed) == (None, False)


def test_settings_that_cannot_be_read_fail_the_test(remote):
    Connection.objects.update(encrypted_settings="lost")
    take_turn()
    assert "cannot be decrypted" in Connection.objects.get().check_detail


def test_a_worker_without_the_key_leaves_the_turn_to_others(remote, settings):
    checkups.run_due()
    settings.ENCRYPTION_KEYS = ["another key"]
    take_turn()
    assert Connection.objects.get().checked_at is None
    settings.ENCRYPTION_KEYS = []
    checkups.run_due()
    assert Connection.objects.get().check_detail == "1.0"


def test_a_password_that_could_lock_the_account_is_sent_again_only_by_a_person(
    space, register, upstream
):
    sent = []

    class Locking(scripted_monitor()):
        def verify(self):
            with self.signing_in("admin", "wrong", is_test=True):
                sent.append("wrong")
                raise IntegrationError("auth", "Refused.")

    register(Locking)
    connection = space.connect("watched", url=upstream.url)
    space.verify(connection)
    row = SignIns.objects.get()
    row.attempts = {key: (at - 3600, outcome) for key, (at, outcome) in row.attempts.items()}
    row.save()
    take_turn()
    assert (len(sent), Checkup.objects.get().has_failed) == (1, True)
    space.verify(connection)
    assert len(sent) == 2


def test_a_recent_sync_stands_in_for_the_test(space, register, upstream):
    tests = []
    register(
        type(
            "Counted",
            (scripted_monitor(),),
            {
                "TYPE": "counted",
                "NAME": "Counted",
                "verify": lambda self: tests.append(self),
            },
        )
    )
    connection = space.connect("counted", url=upstream.url)
    take_turn()
    assert space.sync(connection)["status"] == "succeeded"
    take_turn()
    assert len(tests) == 1
    assert "A sync succeeded" in Connection.objects.get().check_detail
    take_turn()
    assert len(tests) == 2


def test_two_workers_share_the_tests_and_each_keeps_to_its_limit(
    space, remote, upstream, monkeypatch
):
    for n in range(11):
        space.connect("remote", f"Other {n}", base_url=upstream.url)
    monkeypatch.setattr(checkups, "AT_ONCE", 2)
    under_way, counts = [], []

    def slowly(seen):
        under_way.append(seen)
        counts.append(len(under_way))
        threading.Event().wait(0.1)
        under_way.pop()
        return {"version": "1.0"}

    def work(_):
        checkups.run_due()
        connections.close_all()

    upstream.routes["/status"] = slowly
    checkups.run_due()
    Checkup.objects.update(due_at=timezone.now())
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(2)))
    assert len(upstream.seen) == Connection.objects.filter(check_detail="1.0").count() == 12
    assert max(counts) <= 4


def test_turns_are_hourly_and_spread_evenly():
    now = timezone.now()
    turns = [checkups.next_turn(pk, now) for pk in range(1, 10_001)]
    by_minute = Counter(turn.minute for turn in turns)
    assert 160 <= min(by_minute.values()) <= max(by_minute.values()) <= 175
    again = checkups.next_turn(1, turns[0] + timedelta(minutes=1))
    assert round((again - turns[0]).total_seconds()) == 3600
