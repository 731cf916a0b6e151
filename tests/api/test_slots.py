"""The limit on a connection's calls under way."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from integrations.sdk import BaseIntegration, tool
from integrations.services.calling import dispatch, slots
from tests.servers.processes import wait_until


@pytest.fixture
def hung(space, register):
    """Two connections that allow two calls at once. `hang` returns when `release` is set."""

    class Hanging(BaseIntegration):
        TYPE = "hanging"
        NAME = "Hanging"
        release, entered = threading.Event(), []

        @tool(writes=False)
        def hang(self) -> str:
            """Wait."""
            self.entered.append("hang")
            self.release.wait(60)
            return "done"

        @tool(writes=True)
        def write(self) -> None:
            """Write."""
            self.entered.append("write")

        @tool(writes=False)
        async def ping(self) -> str:
            """Answer."""
            return "pong"

    register(Hanging)
    for name in ("one", "two"):
        assert space.edit(space.connect("hanging", name), max_calls=2).status_code == 200
    yield Hanging
    Hanging.release.set()


def call(caller, name):
    return getattr(caller, "api", caller).post(f"tools/{name}/").json()


def test_a_hung_system_fills_only_its_own_slots(space, hung, monkeypatch):
    monkeypatch.setattr(slots, "WAIT_SECONDS", 0.05)
    agent = space.agent()
    with ThreadPoolExecutor() as pool:
        stuck = [pool.submit(call, space, "one_hang") for _ in range(2)]
        wait_until(lambda: len(hung.entered) == 2)

        refused = call(space, "one_ping")
        assert (refused["status"], refused["error"]["kind"]) == ("failed", "rate_limited")
        assert "limit of 2 calls" in refused["error"]["message"]
        assert call(space, "two_ping")["result"] == "pong"

        write = space.decide(call(agent, "one_write"), "approve").json()
        assert write["status"] == "failed"  # Not unknown: it was never sent.
        assert "write" not in hung.entered

        hung.release.set()
        assert [each.result()["result"] for each in stuck] == ["done", "done"]
    assert call(space, "one_ping")["result"] == "pong"


def test_calls_beyond_the_limit_wait_their_turn(space, hung):
    with ThreadPoolExecutor(6) as pool:
        sent = [pool.submit(call, space, "one_hang") for _ in range(6)]
        wait_until(lambda: len(hung.entered) == 2)
        assert call(space, "two_ping")["result"] == "pong"
        assert len(hung.entered) == 2
        hung.release.set()
        assert [each.result()["result"] for each in sent] == ["done"] * 6


def test_a_thread_keeps_its_slot_after_its_call_has_timed_out(space, hung, monkeypatch):
    assert call(space, "one_ping")["result"] == "pong"
    monkeypatch.setattr(slots, "WAIT_SECONDS", 0.05)
    monkeypatch.setattr(dispatch, "SECONDS", 0.5)
    kinds = [call(space, "one_hang")["error"]["kind"] for _ in range(3)]
    assert kinds == ["timeout", "timeout", "rate_limited"]

    hung.release.set()
    wait_until(lambda: call(space, "one_ping")["result"] == "pong")
