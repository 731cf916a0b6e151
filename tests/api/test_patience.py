"""Requests that wait for a hung system leave threads for all others."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from django.conf import settings
from django.test import Client

from integrations.models import Connection
from integrations.sdk import BaseToolProvidingIntegration, DocumentSource, tool
from integrations.services import patience
from integrations.services.calling import provided
from integrations.services.connecting import verification
from tests.host import AsgiTransport
from tests.servers.processes import wait_until

MORE_THAN_THREADS = 20


@pytest.fixture
def system(space, register, monkeypatch):
    """A source and a provider that wait until `release` is set."""

    class System:
        release, entered = threading.Event(), []

        def verify(self):
            self.entered.append(self)
            self.release.wait(60)
            return "Fine."

    class Source(System, DocumentSource):
        TYPE = NAME = "source"

        def fetch(self):
            self.verify()
            return []

        @tool(writes=False)
        def look(self) -> str:
            """Wait."""
            return self.verify()

    class Provider(System, BaseToolProvidingIntegration):
        TYPE = NAME = "provider"

        async def get_tools(self):
            self.entered.append(self)
            while not self.release.is_set():
                await asyncio.sleep(0.05)
            return []

    monkeypatch.setattr(provided, "LISTING_SECONDS", 60)
    register(Source, Provider)
    System.release.set()
    System.ids = {name: space.connect(name)["id"] for name in ("source", "provider")}
    System.release.clear()
    System.entered.clear()
    yield System
    System.release.set()


@pytest.fixture
def browser(space):
    (client := Client()).force_login(space.user)
    cookies = {settings.SESSION_COOKIE_NAME: client.session.session_key}
    return httpx.Client(
        transport=AsgiTransport(),
        base_url=f"http://testserver/data-sets/{space.slug}/",
        cookies=cookies | {settings.CSRF_COOKIE_NAME: "x" * 32},
        headers={"X-CSRFToken": "x" * 32},
    )


@pytest.mark.parametrize(
    "path",
    [
        "connections/{source}/verify/",
        "connections/{source}/preview/",
        "connections/{provider}/tools/",
        "tools/source_look/",
    ],
)
def test_requests_beyond_the_seats_are_refused_unsent(space, system, browser, path):
    is_page = path.startswith("tools/")
    client, path = browser if is_page else space.api, path.format(**system.ids)
    with ThreadPoolExecutor(MORE_THAN_THREADS) as pool:
        sent = [pool.submit(client.post, path) for _ in range(MORE_THAN_THREADS)]
        wait_until(lambda: sum(each.done() for each in sent) >= MORE_THAN_THREADS - patience.SEATS)
        refused = [each.result() for each in sent if each.done()]
        assert all("nothing was sent" in each.text for each in refused)
        assert is_page or {(r.status_code, r.headers["Retry-After"]) for r in refused} == {
            (429, "10")
        }
        assert browser.get("connections/").status_code == 200
        system.release.set()
    assert len(system.entered) == patience.SEATS
    assert "nothing was sent" not in client.post(path).text


def test_a_burst_of_tests_that_are_answered_takes_turns(space, system, monkeypatch):
    monkeypatch.setattr(patience, "CROWDED_SECONDS", 30)
    system.release.set()
    with ThreadPoolExecutor(MORE_THAN_THREADS) as pool:
        replies = pool.map(space.verify, [{"id": system.ids["source"]}] * MORE_THAN_THREADS)
        assert all(reply.json()["ok"] for reply in replies)


def test_a_command_needs_no_seat(space, system, monkeypatch):
    monkeypatch.setattr(patience, "_seats", threading.Semaphore(0))
    system.release.set()
    assert verification.verify(space.access, Connection.objects.get(slug="source")).ok
    assert space.verify({"id": system.ids["source"]}).status_code == 429
