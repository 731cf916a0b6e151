"""Lists of tools come a few connections at a time."""

import pytest

from integrations.services.calling import toolbox
from tests.plugins import Remote


@pytest.fixture
def agent(space, register, upstream, monkeypatch):
    monkeypatch.setattr(toolbox, "PAGE_CONNECTIONS", 2)
    register(Remote)
    for name in "abcde":
        space.connect("remote", name, base_url=upstream.url)
    return space.agent()


def pages(agent, url):
    while url:
        page = agent.get(url).json()
        yield [row["name"] for row in page["results"]]
        url = page["next"]


def test_over_rest(agent):
    assert [*pages(agent, "resolve/lookup/?all=true")] == [["e", "d"], ["c", "b"], ["a"]]
    assert [*pages(agent, "tools/")][1:] == [
        ["c_read", "c_write", "b_read", "b_write"],
        ["a_read", "a_write"],
    ]
    assert agent.get("tools/?before=x").status_code == 400


def test_over_mcp(agent):
    def listed(**params):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": params}
        accept = {"Accept": "application/json, text/event-stream"}
        return agent.post("http://testserver/mcp/handbook", json=message, headers=accept).json()

    found = [listed()["result"]]
    while "nextCursor" in found[-1]:
        found.append(listed(cursor=found[-1]["nextCursor"])["result"])

    names = [tool["name"] for page in found for tool in page["tools"]]
    assert len(found) == 3 and len(names) == len(set(names))
    assert {"wait_for_call", *(f"{name}_write" for name in "abcde")} <= set(names)
    assert listed(cursor="x")["error"]["code"] == -32602
