"""The official Python client, against a real Tidegate and a real wiki."""

import asyncio
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from tests.servers.tidegate import running_tidegate
from tests.system.steps import HARBOUR, connect, create_data_set, ok


@pytest.fixture(scope="module")
def server(tmp_path_factory, private_wiki):
    with (
        running_tidegate(tmp_path_factory.mktemp("mcp"), "--web-only") as server,
        server.client() as server.api,
    ):
        create_data_set(server.api)
        connect(server.api, "mediawiki_publisher", private_wiki.settings(), "Wiki")
        yield server


@asynccontextmanager
async def connected(server, key, mode):
    headers = {"Authorization": f"Bearer {key}"}
    async with httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
        transport = streamable_http_client(f"{server.url}/mcp/harbour", http_client=http)
        async with Client(transport, mode=mode) as client:
            yield client


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_it_reads_writes_after_approval_and_is_revoked(server, private_wiki, mode, revision):
    api, title = server.api, f"Tides over MCP {revision}"
    agent = ok(api.post(f"{HARBOUR}/agents/", json={"name": mode, "access": "all"}))
    agent_url = f"{HARBOUR}/agents/{agent['id']}/"

    async def session():
        async with connected(server, agent["key"], mode) as client:
            assert client.protocol_version == revision
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert {"wiki_search", "wiki_get", "wiki_publish", "wait_for_call"} <= names
            read = await client.call_tool("wiki_get", {"id": "Lighthouse keeping"})
            assert "Trim the wick" in read.structured_content["result"]["text"]

            write = await client.call_tool("wiki_publish", {"title": title, "text": "High at six."})
            call = write.structured_content
            assert (call["status"], private_wiki.source(title)) == ("pending", None)
            waited, _ = await asyncio.gather(
                client.call_tool("wait_for_call", {"id": call["id"]}),
                asyncio.to_thread(api.post, f"{HARBOUR}/calls/{call['id']}/approve/"),
            )
            assert waited.structured_content["result"]["title"] == title
            assert private_wiki.source(title) == "High at six."

            ok(api.patch(agent_url, json={"access": None}))
            assert (await client.list_tools()).tools == []
            assert (await client.call_tool("wiki_get", {"id": title})).is_error
            api.delete(agent_url).raise_for_status()
            with pytest.raises(MCPError):
                await client.list_tools()

    asyncio.run(session())
    private_wiki.delete(title)
