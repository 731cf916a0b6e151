"""Every write passes one gate that a person controls."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

import integrations
from integrations.models import Call
from integrations.services.calling import dispatch
from tests.plugins import TOKEN, Remote, UndoableRemote
from tests.servers.processes import free_port, wait_until
from tests.servers.scripted import Reply

pytestmark = pytest.mark.database


@pytest.fixture
def remote(space, register, upstream):
    register(Remote, UndoableRemote)
    upstream.routes |= {"/write": {"stored": True}, "/undo": {}, "/data": [1]}
    return space.connect("undoable_remote", base_url=upstream.url, api_token=TOKEN)


@pytest.fixture
def agent(space, remote):
    return space.agent()


def propose(client, value="v", key=None):
    headers = {"Idempotency-Key": key} if key else {}
    return client.post("resolve/lookup/write/", json={"value": value}, headers=headers)


def sent(upstream, path="/write"):
    return [json.loads(seen.body) for seen in upstream.seen if seen.path == path]


def status(space, call):
    return space.api.get(f"calls/{call['id']}/").json()["status"]


def test_a_write_waits_and_then_runs_with_the_stored_arguments(space, agent, upstream):
    response = propose(agent, ["nul\0", TOKEN])
    call = response.json()
    assert (response.status_code, call["status"], upstream.seen) == (202, "pending", [])
    assert call["approval_url"].endswith(f"/calls/{call['id']}/")
    assert "c4nary" not in str(Call.objects.values().get())

    assert space.decide(call, "approve", value="other").status_code == 400
    assert space.decide(call, "approve").json()["status"] == "succeeded"

    assert sent(upstream) == [{"value": ["nul\0", TOKEN]}]
    receipt = agent.get(f"calls/{call['id']}/").json()
    assert (receipt["result"], receipt["decided_by"]) == ({"stored": True}, "root")
    assert receipt["target"] == upstream.url


def test_no_route_reaches_a_write_without_approval(space, agent, upstream):
    for client in (agent, space.api):
        for path in ("resolve/lookup/write/", "tools/remote_write/"):
            assert client.post(path).status_code == 202
        for path in ("resolve/lookup/unwrite/", "tools/remote_unwrite/"):
            assert client.post(path).status_code == 404
    assert upstream.seen == []


def test_only_the_gate_and_approvals_dispatch():
    def users_of(pattern):
        root = Path(integrations.__file__).parent
        return {p.stem for p in root.rglob("*.py") if re.search(pattern, p.read_text())}

    assert users_of(r"dispatch\.(run|undo)|(?<!django\.)dispatch import") == {"gate", "approvals"}
    assert users_of(r"provided\.call\b|provided import .*\bcall\b") == {"dispatch"}
    assert users_of(r"live\.ready\(|\.integration\(\)|\.built\b") <= {
        "dispatch",
        "provided",
        "live",
    }


def test_who_may_decide(space, agent, upstream):
    call, own = propose(agent).json(), propose(space.api).json()

    for decision in ("approve", "deny", "undo"):
        assert agent.post(f"calls/{call['id']}/{decision}/").status_code == 403
        assert space.member("viewer").decide(call, decision).status_code == 403
    assert space.decide(own, "approve").status_code == 403
    assert upstream.seen == []
    assert space.member("operator").decide(own, "approve").json()["status"] == "succeeded"


def test_a_denial_tells_the_agent_why_and_is_final(space, agent, upstream):
    call = propose(agent).json()

    space.decide(call, "deny", reason="Wrong page.")

    assert "Wrong page." in agent.get(f"calls/{call['id']}/").json()["error"]["message"]
    assert space.decide(call, "approve").status_code == 409
    assert (status(space, call), upstream.seen) == ("denied", [])


def test_double_clicks_and_retries_make_one_write(space, agent, upstream):
    with ThreadPoolExecutor(10) as threads:
        calls = list(threads.map(lambda _: propose(agent, key="k").json(), range(10)))
        codes = list(threads.map(lambda call: space.decide(call, "approve").status_code, calls))

    assert len({call["id"] for call in calls}) == 1
    assert sorted(codes) == [200] + [409] * 9
    again = propose(agent, key="k")
    assert (again.status_code, again.json()["result"]) == (200, {"stored": True})
    assert propose(agent, "different", key="k").status_code == 409
    assert propose(space.agent(), key="k").status_code == 202
    assert len(sent(upstream)) == 1


def test_the_agent_can_wait_for_the_outcome(space, agent):
    call = propose(agent).json()
    assert agent.get(f"calls/{call['id']}/?wait=0.1").json()["status"] == "pending"
    assert agent.get(f"calls/{call['id']}/?wait=soon").status_code == 400
    assert space.agent().get(f"calls/{call['id']}/?wait=9").status_code == 404

    approval = threading.Timer(0.3, space.decide, [call, "approve"])
    approval.start()
    assert agent.get(f"calls/{call['id']}/?wait=30").json()["status"] == "succeeded"
    approval.join()


def test_an_unanswered_call_expires_which_is_not_a_denial(space, agent, upstream):
    call = propose(agent).json()
    Call.objects.update(expires_at=timezone.now() - timedelta(seconds=1))

    assert space.decide(call, "approve").status_code == 409
    assert (status(space, call), upstream.seen) == ("expired", [])


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ("grant", "denied"),
        ("policy", "denied"),
        ("key", "denied"),
        ("agent", "denied"),
        ("address", "expired"),
        ("connection", "expired"),
        ("schema", "expired"),
        ("pause", "pending"),
        ("stop", "pending"),
    ],
)
def test_approval_looks_at_the_world_as_it_is_now(space, remote, agent, upstream, change, outcome):
    call = propose(agent).json()
    key = space.api.get(f"agents/{agent.id}/").json()["keys"][0]["id"]

    {
        "grant": lambda: space.api.patch(f"agents/{agent.id}/", json={"access": None}),
        "policy": lambda: space.grant(agent, connection=remote["id"], tools={"write": "deny"}),
        "key": lambda: space.api.delete(f"agents/{agent.id}/keys/{key}/"),
        "agent": lambda: space.api.delete(f"agents/{agent.id}/"),
        "address": lambda: space.edit(remote, config={"base_url": f"{upstream.url}/other"}),
        "connection": lambda: space.api.delete(f"connections/{remote['id']}/"),
        "schema": lambda: Call.objects.update(pin="that of an older plug-in"),
        "pause": lambda: space.edit(remote, status="paused"),
        "stop": lambda: space.api.patch("", json={"writes_stopped": True}),
    }[change]()

    assert space.decide(call, "approve").status_code == 409
    assert (status(space, call), upstream.seen) == (outcome, [])


def test_a_new_name_or_credential_leaves_a_call_waiting(space, remote, agent):
    call = propose(agent).json()

    space.edit(remote, name="Renamed", config={"api_token": "rotated"})

    assert space.decide(call, "approve").json()["status"] == "succeeded"


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (Reply(status=0), "unknown"),
        (Reply(status=504), "unknown"),
        (Reply(b"<html>"), "unknown"),
        (Reply(status=403), "failed"),
        (Reply(status=503), "failed"),
    ],
)
def test_a_write_without_a_clear_answer_is_unknown_and_not_repeated(
    space, agent, upstream, reply, outcome
):
    upstream.routes["/write"] = reply
    call = propose(agent, key="k").json()

    assert space.decide(call, "approve").json()["status"] == outcome
    assert propose(agent, key="k").json()["status"] == outcome
    assert space.decide(call, "approve").status_code == 409
    assert len(sent(upstream)) == 1


def test_a_write_that_never_connected_has_failed(space, agent):
    space.connect("remote", base_url=f"http://127.0.0.1:{free_port()}")

    assert space.decide(propose(agent).json(), "approve").json()["status"] == "failed"


def test_a_write_is_logged_before_it_is_sent_and_a_time_out_is_unknown(
    space, remote, agent, upstream, monkeypatch
):
    monkeypatch.setattr(dispatch, "SECONDS", 1)
    released = threading.Event()
    upstream.routes["/write"] = lambda _: released.wait(20) and {}
    space.grant(agent, connection=remote["id"], tools={"write": "allow"})

    with ThreadPoolExecutor() as threads:
        call = threads.submit(propose, agent)
        wait_until(lambda: upstream.seen)
        assert Call.objects.get().started_at
        assert call.result().json()["status"] == "unknown"
    released.set()


def test_one_switch_stops_every_write_but_no_read(space, remote, agent, upstream):
    space.grant(agent, connection=remote["id"], tools={"write": "allow"})
    done, operator = propose(agent).json(), space.member("operator")

    operator.api.patch("", json={"writes_stopped": True})

    refused = propose(agent, key="k")
    assert (refused.status_code, refused.json()["status"]) == (403, "denied")
    assert space.decide(done, "undo").status_code == 409
    assert agent.post("resolve/lookup/read/").json()["status"] == "succeeded"
    assert len(sent(upstream)) == 1
    assert operator.api.patch("", json={"writes_stopped": False}).status_code == 403
    space.api.patch("", json={"writes_stopped": False})
    assert propose(agent, key="k").json()["status"] == "succeeded"


def test_a_write_is_undone_once(space, agent, upstream):
    call = space.decide(propose(agent, "undo-token-value").json(), "approve").json()
    assert call["can_undo"] and "undo-token-value" not in Call.objects.get().encrypted_undo

    upstream.routes["/undo"] = Reply({"why": "changed since"}, 409)
    assert "changed since" in space.decide(call, "undo").json()["detail"]

    upstream.routes["/undo"] = {}
    upstream.seen.clear()
    with ThreadPoolExecutor(5) as threads:
        codes = sorted(threads.map(lambda _: space.decide(call, "undo").status_code, range(5)))
    assert codes == [200, 409, 409, 409, 409]
    assert sent(upstream, "/undo") == [{"written": "undo-token-value"}]
    assert space.api.get(f"calls/{call['id']}/").json()["is_undone"]


def test_an_undo_never_goes_to_another_address(space, remote, agent, upstream):
    call = space.decide(propose(agent).json(), "approve").json()

    space.edit(remote, config={"base_url": f"{upstream.url}/other"})

    assert "somewhere else" in space.decide(call, "undo").json()["detail"]


def test_a_wiki_edit_is_approved_and_undone_unless_the_page_changed(space, private_wiki):
    space.connect("mediawiki_publisher", **private_wiki.settings())
    agent = space.agent()

    def publish(text):
        body = {"title": "Gate log", "text": text}
        call = agent.post("resolve/document-publisher/publish/", json=body).json()
        return space.decide(call, "approve").json()

    def text():
        return agent.post("resolve/document-publisher/get/", json={"id": "Gate log"}).json()

    first, second = publish("One"), publish("Two")
    assert "edited, moved or deleted since" in space.decide(first, "undo").json()["detail"]
    assert text()["result"]["text"] == "Two"
    assert space.decide(second, "undo").json()["is_undone"]
    assert text()["result"]["text"] == "One"
