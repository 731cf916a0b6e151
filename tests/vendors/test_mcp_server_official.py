"""Against the official server-everything, and servers built with the official Python SDK."""

import asyncio
import base64
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pytest
from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations
from pydantic import Field

from integrations.sdk import guard
from integrations.services import loop
from integrations.services.connecting import live
from tests.mcp_server.wire import NEW, OLD, Wire
from tests.servers.processes import free_port, wait_until
from tests.vendors.mcp_servers import add, call, relist, sdk_server, server_everything

TRANSPORTS = {"streamableHttp": "over Streamable HTTP", "sse": "over SSE"}
# A data address, so that the tool fetches nothing.
PACK = {"data": "data:text/plain,high%20tide", "outputType": "resource"}
CALLS = {
    "echo": ({"message": "ahoy ⚓"}, "Echo: ahoy ⚓"),
    "get-annotated-message": ({"messageType": "error", "includeImage": True}, '"priority": 1'),
    "get-env": ({}, "PORT"),
    "get-resource-links": ({"count": 2}, '"resource_link"'),
    "get-resource-reference": ({"resourceType": "Blob"}, '"blob"'),
    "get-structured-content": ({"location": "Chicago"}, '"humidity": 82'),
    "get-sum": ({"a": 2, "b": 3}, "is 5"),
    "get-tiny-image": ({}, '"image/png"'),
    "gzip-file-as-resource": (PACK, '"application/gzip"'),
    "toggle-simulated-logging": ({}, "logging"),
    "toggle-subscriber-updates": ({}, "resource update"),
    "trigger-long-running-operation": ({"duration": 0.1, "steps": 2}, "completed"),
}
NEEDS_TASKS = "simulate-research-query"


@pytest.fixture(scope="module", params=TRANSPORTS)
def everything(request, tmp_path_factory):
    with server_everything(request.param, tmp_path_factory.mktemp("everything")) as url:
        yield url, TRANSPORTS[request.param]


def test_server_everything_through_rest(space, everything):
    connection, agent = add(space, everything[0]), space.agent()

    assert f"MCP {OLD} {everything[1]}, 13 tools" in space.verify(connection).json()["detail"]
    listed = {each["tool"]: each for each in agent.get("tools/").json()["results"]}
    assert listed.keys() >= {*CALLS, NEEDS_TASKS}
    assert (listed["echo"]["writes"], listed["gzip-file-as-resource"]["writes"]) == (False, True)
    results = {}
    for name, (arguments, expected) in CALLS.items():
        made = call(space, agent, f"remote_{name}", **arguments)
        assert made["status"] == "succeeded", made
        assert expected in json.dumps(made["result"], ensure_ascii=False), name
        results[name] = made["result"]["content"]
    packed = results["gzip-file-as-resource"][0]["resource"]["blob"]
    assert gzip.decompress(base64.b64decode(packed)) == b"high tide"
    assert base64.b64decode(results["get-tiny-image"][1]["data"]).startswith(b"\x89PNG")
    refused = call(space, agent, f"remote_{NEEDS_TASKS}", topic="tides")
    assert (refused["status"], "task" in refused["error"]["message"]) == ("failed", True)


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_server_everything_through_mcp(space, everything, revision):
    connection, agent = add(space, everything[0]), space.agent(access=None)
    writes = [each["name"] for each in relist(space, connection)["tools"] if each["writes"]]
    allowed, reasons = dict.fromkeys(writes, "allow"), dict.fromkeys(writes, "They are harmless.")
    space.grant(agent, connection=connection["id"], tools=allowed, exceptions=reasons)
    wire = Wire(agent.key, revision)

    assert wire.tools().keys() >= {f"remote_{name}" for name in CALLS}
    for name, (arguments, expected) in CALLS.items():
        result = wire.call(f"remote_{name}", arguments)
        assert not result.get("isError"), result
        assert expected in json.dumps(result, ensure_ascii=False), name
    image = wire.call("remote_get-tiny-image")["content"]
    assert image == call(space, agent, "remote_get-tiny-image")["result"]["content"]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_write_goes_through_after_server_everything_restarts(space, tmp_path, transport):
    port, agent = free_port(), space.agent()
    with server_everything(transport, tmp_path, port) as url:
        add(space, url)
        assert call(space, agent, "remote_echo", message="one")["status"] == "succeeded"
    with server_everything(transport, tmp_path, port):
        assert call(space, agent, "remote_gzip-file-as-resource", **PACK)["status"] == "succeeded"

    down = call(space, agent, "remote_gzip-file-as-resource", **PACK)
    assert (down["status"], down["error"]["kind"]) == ("failed", "transport")


def harbour():
    server = MCPServer("Harbour", version="2.0", log_level="ERROR")
    in_header = Field(json_schema_extra={"x-mcp-header": "Port"})

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def depth(port: Annotated[str, in_header]) -> dict[str, int]:
        return {port: 12}

    return server


def test_the_newest_revision_with_an_argument_that_goes_in_a_header(space):
    port, agent = free_port(), space.agent()
    with sdk_server(harbour().streamable_http_app(), port):
        connection = add(space, f"http://127.0.0.1:{port}/mcp")
        detail = space.verify(connection).json()["detail"]
        # As in another process, which has the stored list but has never asked for it.
        loop.run(live.close_all())
        made = call(space, agent, "remote_depth", port="Leith")

    assert detail == f"Harbour 2.0, MCP {NEW} over Streamable HTTP, 1 tool."
    assert made["result"]["structured"] == {"Leith": 12}


def test_the_size_cap_is_not_on_the_sum_of_a_sessions_events(space, monkeypatch):
    monkeypatch.setattr(guard, "MAX_RESPONSE_BYTES", 1000)
    port, agent = free_port(), space.agent()
    with sdk_server(harbour().sse_app(), port):
        add(space, f"http://127.0.0.1:{port}/sse")
        made = [call(space, agent, "remote_depth", port="Leith") for _ in range(20)]
        loop.run(live.close_all())

    assert [each["result"]["structured"] for each in made] == [{"Leith": 12}] * 20


@pytest.mark.parametrize("path", ["mcp", "sse"])
def test_a_write_is_unknown_when_the_connection_drops_during_it(space, path):
    server, port, agent, started = harbour(), free_port(), space.agent(), []

    @server.tool()
    async def dredge() -> str:
        started.append(True)
        await asyncio.sleep(60)
        return "Deeper."

    app = server.sse_app() if path == "sse" else server.streamable_http_app()
    with ThreadPoolExecutor(1) as thread, sdk_server(app, port) as running:
        add(space, f"http://127.0.0.1:{port}/{path}")
        made = thread.submit(call, space, agent, "remote_dredge")
        wait_until(lambda: started)
        for connection in list(running.server_state.connections):
            connection.loop.call_soon_threadsafe(connection.transport.abort)
        end = made.result()

    assert (end["status"], end["error"]["kind"], len(started)) == ("unknown", "transport", 1)


def test_a_server_is_replaced_by_one_of_an_older_revision(space, tmp_path):
    port = free_port()
    with sdk_server(harbour().streamable_http_app(), port):
        connection = add(space, f"http://127.0.0.1:{port}/mcp")
    with server_everything("streamableHttp", tmp_path, port):
        catalogue = relist(space, connection)

    assert (catalogue["error"], len(catalogue["tools"])) == ("", 13)
