import json
import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from integrations.models import Agent, ApiKey, Call, Grant
from integrations.sdk import ToolDef
from integrations.services import revision
from integrations.services.calling import gate
from integrations.services.calling.menu import Menu
from tests.mcp_server.wire import NEW, OLD, Wire
from tests.plugins import TOKEN, scripted_provider
from tests.servers.scripted import Reply

KEY = "tidegate/idempotency-key"
BLOCKS = [
    {"type": "text", "text": "A chart", "annotations": {"priority": 0.5}},
    {"type": "image", "data": "aGk=" * 30_000, "mimeType": "image/png"},
    {"type": "audio", "data": "aGk=", "mimeType": "audio/wav"},
    {"type": "resource", "resource": {"uri": "test://a", "blob": "aGk="}, "_meta": {"a": 1}},
    {"type": "resource_link", "uri": "test://b", "name": "b"},
]


@pytest.fixture
def provider(space, register):
    register(scripted_provider(tools=[ToolDef("show", writes=False), ToolDef("draw")]))
    return space.connect("provider")


@pytest.fixture(params=[NEW, OLD])
def mcp(request, agent):
    return Wire(agent.key, request.param)


def writes(upstream):
    return [json.loads(seen.body) for seen in upstream.seen if seen.path == "/write"]


@pytest.mark.parametrize("path", ["/mcp/handbook", "/mcp/handbook/"])
def test_both_addresses_answer_those_with_a_key(agent, path):
    assert Wire(agent.key, path=path).send().status_code == 200
    for key in (None, "tg_unknown"):
        refused = Wire(key, path=path).send()
        assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")


def test_a_data_set_without_access_is_not_found(space, agent):
    space.api.post("http://testserver/api/v1/data-sets/", json={"name": "Other"})

    for path in ("/mcp/other", "/mcp/none", "/mcp/", "/mcp/handbook/more", "/mcp/%00"):
        assert Wire(agent.key, path=path).send().status_code == 404
    assert Wire(space.member(None).key).send().status_code == 404


def test_only_the_public_origin_may_call_from_a_browser(mcp, settings):
    settings.PUBLIC_URL = "https://gate.example.com:443"
    expected = {
        "https://gate.example.com": 200,
        "http://gate.example.com": 403,
        "https://gate.example.com:8443": 403,
        "https://other.example.com": 403,
        "null": 403,
    }

    assert {o: mcp.send(headers={"Origin": o}).status_code for o in expected} == expected


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b" " * (4 * 1024 * 1024 + 1), 413, "4 MB"),
        (b'{"a":' * 65 + b"1" + b"}" * 65, 400, "nesting limit of 64"),
        (b"[" * 100_000, 400, "nesting limit of 64"),
        (b"{", 400, "not valid JSON"),
        (b"[]", 400, "JSON object"),
        (b"{}", 400, '"error"'),
    ],
    ids=["large", "deep", "very deep", "broken", "batch", "empty"],
)
def test_bad_bodies_are_refused_by_name(agent, body, status, words):
    response = Wire(agent.key).http.post("/mcp/handbook", content=body)

    assert (response.status_code, words in response.text) == (status, True)


def test_there_is_no_stream_and_no_session(mcp):
    assert "mcp-session-id" not in mcp.send().headers
    assert mcp.http.get(mcp.path).status_code == 405


def test_a_list_belongs_to_its_caller_and_ends_with_a_revocation(space, remote, agent, mcp):
    hints = {name: tool["annotations"] for name, tool in mcp.tools().items()}
    assert hints["remote_read"] == {"readOnlyHint": True, "destructiveHint": False}
    assert hints["remote_write"] == {"readOnlyHint": False, "destructiveHint": True}
    assert Wire(space.agent(None, "Other").key, mcp.revision).tools() == {}
    listing = Wire(agent.key).send().json()["result"]
    assert (listing["ttlMs"], listing["cacheScope"]) == (0, "private")

    Grant.objects.get(agent=agent.id).delete()
    assert mcp.tools() == {}
    assert mcp.data("remote_read")["error"]["kind"] == "not_found"
    ApiKey.objects.get(agent=agent.id).delete()
    assert mcp.send().status_code == 401


@pytest.mark.parametrize("value", [[1], [], {"a": None}])
def test_a_result_is_compact_and_the_same_as_text_and_as_data(remote, mcp, upstream, value):
    upstream.routes["/data"] = value

    result = mcp.call("remote_read")

    data = result["structuredContent"]
    assert (list(data), data["result"]) == (["id", "status", "result", "evidence"], value)
    assert result["content"] == [{"type": "text", "text": json.dumps(data, separators=(",", ":"))}]
    assert not result["isError"]


def test_a_result_is_scrubbed_cut_and_logged(space, remote, mcp, upstream):
    upstream.routes["/data"] = [TOKEN, "x" * 40_000, "y" * 40_000]

    result = mcp.call("remote_read")

    assert result["structuredContent"]["truncated"]
    assert TOKEN not in json.dumps(result)
    assert space.api.get(f"calls/{result['structuredContent']['id']}/").json()["via"] == "mcp"


@pytest.mark.parametrize(
    ("name", "arguments", "kind"),
    [
        ("remote_read", {"path": "missing"}, "not_found"),
        ("remote_read", {"limit": 11}, "invalid_arguments"),
        ("remote_read", {"other": 1}, "invalid_arguments"),
        ("nothing", {}, "not_found"),
        ("wait_for_call", {"id": "no id"}, "not_found"),
        ("wait_for_call", {}, "invalid_arguments"),
    ],
)
def test_failures_are_data(remote, mcp, name, arguments, kind):
    result = mcp.call(name, arguments)

    data = result["structuredContent"]
    assert (result["isError"], data["status"], data["error"]["kind"]) == (True, "failed", kind)


def test_a_fault_in_tidegate_is_data_too(remote, mcp, monkeypatch):
    monkeypatch.setattr(gate, "call", lambda *arguments: {}["private detail"])
    mcp.http.headers["X-Request-ID"] = "the-one-that-failed"

    result = mcp.call("remote_read")

    error = result["structuredContent"]["error"]
    assert error["kind"] == "internal" and "the-one-that-failed" in error["message"]
    assert "private detail" not in json.dumps(result)


def test_a_viewer_may_list_but_not_call(space, remote):
    viewer = Wire(space.member("viewer").key)

    assert "remote_read" in viewer.tools()
    assert viewer.data("remote_read")["error"]["kind"] == "auth"


@pytest.mark.parametrize("ending", ["succeeded", "denied", "expired", "unknown"])
def test_pending_is_no_error_but_each_bad_ending_is(space, remote, mcp, upstream, ending):
    pending = mcp.call("remote_write", {"value": 1})
    call = pending["structuredContent"]
    assert (pending["isError"], call["status"], writes(upstream)) == (False, "pending", [])
    assert call["approval_url"].endswith(f"/calls/{call['id']}/")
    assert "wait_for_call" in call["next"]

    if ending == "unknown":
        upstream.routes["/write"] = Reply(status=0)
    if ending == "expired":
        Call.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    else:
        space.decide(call, "deny" if ending == "denied" else "approve")

    result = mcp.call("wait_for_call", {"id": call["id"]})
    assert result["structuredContent"]["status"] == ending
    assert result["isError"] == (ending != "succeeded")


def test_a_retry_with_an_idempotency_key_is_one_write(space, remote, mcp, upstream):
    call = mcp.data("remote_write", {"value": 1}, {KEY: "k"})
    space.decide(call, "approve")

    again = mcp.data("remote_write", {"value": 1}, {KEY: "k"})

    assert (again["id"], again["status"]) == (call["id"], "succeeded")
    assert "different call" in mcp.data("remote_write", {}, {KEY: "k"})["error"]["message"]
    assert "string" in mcp.data("remote_write", {}, {KEY: 1})["error"]["message"]
    assert writes(upstream) == [{"value": 1}]


def test_search_describe_and_call_obey_the_real_tools_policy(space, remote, agent, mcp, upstream):
    searching = Agent.objects.get(pk=agent.id)
    searching.searches_tools = True
    searching.save()
    assert list(mcp.tools()) == ["search_tools", "describe_tool", "call_tool", "wait_for_call"]

    [found] = mcp.data("search_tools", {"query": "store"})["tools"]
    assert (
        "value" in mcp.data("describe_tool", {"name": found["name"]})["input_schema"]["properties"]
    )
    assert mcp.data("call_tool", {"name": found["name"]})["status"] == "pending"
    assert mcp.data("call_tool", {"name": "remote_read"})["result"] == [1]

    space.grant(agent, connection=remote["id"], tools={"read": "deny"})
    assert mcp.data("search_tools")["total"] == 1
    for tool in ("describe_tool", "call_tool"):
        assert mcp.data(tool, {"name": "remote_read"})["error"]["kind"] == "not_found"
    assert writes(upstream) == []


@pytest.mark.parametrize("is_error", [False, True])
@pytest.mark.parametrize("tool", ["show", "draw"])
def test_blocks_and_structured_content_arrive_intact(space, provider, mcp, tool, is_error):
    structured = {"points": [1, None], "unit": None}
    reply = {"content": BLOCKS, "structured": structured, "is_error": is_error}

    result = mcp.call(f"provider_{tool}", {"reply": reply})
    if tool == "draw":
        space.decide(result["structuredContent"], "approve")
        result = mcp.call("wait_for_call", {"id": result["structuredContent"]["id"]})

    assert (result["content"], result["structuredContent"]) == (BLOCKS, structured)
    assert result["isError"] == is_error
    assert result["_meta"]["tidegate/call"]["status"] == ("failed" if is_error else "succeeded")


def test_awkward_blocks_still_give_a_valid_result(provider, mcp):
    blocks = [{"type": "image"}, {"type": "text", "text": "x" * 60_000}]

    result = mcp.call("provider_show", {"reply": {"content": blocks, "structured": [1]}})

    malformed, cut, receipt = (block["text"] for block in result["content"])
    assert "malformed" in malformed
    assert (len(cut), json.loads(receipt)["truncated"]) == (50_000, True)
    assert result["structuredContent"] == ([1] if mcp.revision == NEW else {"result": [1]})


def test_a_warm_call_reads_one_revision_and_lists_nothing(remote, mcp, monkeypatch):
    mcp.call("remote_read")
    reads, current = [], revision.current
    monkeypatch.setattr(revision, "current", lambda: reads.append(1) or current())
    monkeypatch.setattr(Menu, "items", lambda self: reads.append("listing"))

    assert mcp.data("remote_read", {"limit": 1})["status"] == "succeeded"
    assert reads == [1]


def test_the_application_starts_without_the_sdk():
    script = "import sys, project.asgi, integrations.agents\n"
    script += "print({'mcp', 'langchain_core'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
