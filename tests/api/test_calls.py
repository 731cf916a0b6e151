import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from integrations.sdk import BaseIntegration, tool
from integrations.services.calling import dispatch
from tests.plugins import AsyncRemote, Remote
from tests.servers.scripted import Reply

pytestmark = pytest.mark.database


@pytest.fixture(params=["remote", "async_remote"])
def agent(request, space, register, upstream):
    register(Remote, AsyncRemote)
    upstream.routes["/data"] = {"answer": 42}
    space.connect(request.param, base_url=upstream.url)
    return space.agent()


def test_a_read_is_answered_and_logged(space, agent):
    call = agent.post("resolve/lookup/read/", json={"limit": 3}).json()

    assert call == {
        "id": call["id"],
        "status": "succeeded",
        "result": {"answer": 42},
        "error": None,
        "truncated": False,
        "evidence": "Remote answered read.",
    }
    logged = space.api.get(f"calls/{call['id']}/").json()
    assert (logged["caller"], logged["tool"], logged["arguments"]) == (
        "Assistant",
        "read",
        {"limit": 3},
    )
    assert space.agent().get("calls/").json()["results"] == []


def test_a_tool_is_also_called_by_name_and_without_asgi(space, agent, client):
    assert [each["name"] for each in agent.get("tools/").json()["results"]] == [
        "remote_read",
        "remote_write",
    ]
    assert agent.post("tools/remote_read/").json()["result"] == {"answer": 42}
    through_django = client.post(
        "/api/v1/data-sets/handbook/resolve/Lookup/read/",
        "{}",
        "application/json",
        headers={"Authorization": f"Bearer {agent.key}"},
    )
    assert through_django.json()["result"] == {"answer": 42}


def test_bad_arguments_and_unknown_tools_send_nothing(agent, upstream):
    response = agent.post(
        "resolve/lookup/read/", json={"order": "any", "limit": 11, "base_url": ""}
    )

    assert response.status_code == 400
    assert set(response.json()["errors"]) == {"order", "limit", "base_url"}
    for path in (
        "resolve/lookup/verify/",
        "resolve/nothing/read/",
        "tools/remote_http/",
        "tools/x/",
    ):
        assert agent.post(path).status_code == 404
    assert upstream.seen == []


def test_the_other_systems_failure_is_data(agent, upstream):
    for status, kind in [(401, "auth"), (404, "not_found"), (429, "rate_limited"), (500, "http")]:
        upstream.routes["/data"] = Reply({"why": "because"}, status)
        response = agent.post("resolve/lookup/read/")
        assert (response.status_code, response.json()["status"]) == (200, "failed")
        assert response.json()["error"]["kind"] == kind
        assert "because" in response.json()["error"]["message"]

    upstream.routes["/data"] = {"recovered": True}
    assert agent.post("resolve/lookup/read/").json()["result"] == {"recovered": True}


def test_a_hung_system_times_out(agent, upstream, monkeypatch):
    monkeypatch.setattr(dispatch, "SECONDS", 0.3)
    released = threading.Event()
    upstream.routes["/data"] = lambda _: released.wait(10) and {}

    assert agent.post("resolve/lookup/read/").json()["error"]["kind"] == "timeout"
    released.set()


def test_calls_run_side_by_side(agent, upstream):
    everyone = threading.Barrier(50, timeout=20)
    upstream.routes["/data"] = lambda _: [everyone.wait()]

    with ThreadPoolExecutor(50) as threads:
        calls = list(threads.map(lambda _: agent.post("tools/remote_read/").json(), range(50)))

    assert sorted(call["result"][0] for call in calls) == list(range(50))


def test_a_large_result_is_cut_and_says_so(agent, upstream):
    upstream.routes["/data"] = {"rows": [{"text": "x" * 1000}] * 1000, "total": 1000}

    call = agent.post("resolve/lookup/read/").json()

    assert call["truncated"] and call["result"]["total"] == 1000
    assert 45_000 < len(json.dumps(call["result"], separators=(",", ":"))) <= 50_000


def test_an_edit_holds_from_the_next_call(space, agent, upstream):
    upstream.routes["/v2/data"] = ["second"]
    agent.post("tools/remote_read/")

    space.edit(agent.get("resolve/lookup/").json(), config={"base_url": f"{upstream.url}/v2"})

    assert agent.post("tools/remote_read/").json()["result"] == ["second"]


def test_whatever_a_tool_does_the_caller_gets_data(space, register):
    class Odd(BaseIntegration):
        TYPE, NAME = "odd", "Odd"

        @tool(writes=False, evidence=lambda result: 1 / 0)
        def values(self):
            yield from (float("nan"), "nul\0 lone\ud800", b"\xff", {1: {2}}, 2**70)

        @tool(writes=False)
        def exits(self):
            raise SystemExit

        @tool(writes=False)
        def exhausted(self):
            return next(iter(()))

        @tool(writes=False, available=lambda self: False)
        def hidden(self):
            raise AssertionError

    register(Odd)
    space.connect("odd")
    agent = space.agent()

    result = agent.post("resolve/odd/values/").json()["result"]
    assert result == [None, "nul\ufffd lone\ufffd", "_w==", {"1": [2]}, 2**70]
    assert agent.post("resolve/odd/exits/").json()["error"]["kind"] == "internal"
    assert agent.post("resolve/odd/exhausted/").json()["error"]["kind"] == "internal"
    assert agent.post("resolve/odd/hidden/").status_code == 404
