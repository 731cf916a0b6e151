import asyncio
from dataclasses import astuple
from datetime import timedelta

import pytest
from django.utils import timezone
from langchain_core.tools import StructuredTool, tool

from integrations.models import Catalogue, Connection
from integrations.sdk import BaseToolProvidingIntegration, IntegrationError, ToolDef
from integrations.services.calling import catalogues, provided
from tests.plugins import scripted_provider
from tests.servers.processes import wait_until

pytestmark = pytest.mark.database

COUNT = {"properties": {"count": {"type": "integer"}}, "required": ["count"]}
SEARCH = ToolDef("search", "Find things.", writes=False)


@pytest.fixture
def provider(register):
    register(made := scripted_provider(tools=[SEARCH, ToolDef("add", "Add things.", COUNT)]))
    return made


def listed(agent):
    return {each["name"]: each for each in agent.get("tools/").json()["results"]}


def refresh(space, connection):
    return space.api.post(f"connections/{connection['id']}/tools/").json()


def test_provided_tools_pass_the_gate(space, provider):
    space.connect("provider")
    agent = space.agent()

    assert agent.post("tools/provider_search/").json()["result"] == "search ran"
    assert list(agent.post("tools/provider_add/").json()["errors"]) == ["count"]
    assert list(agent.post("tools/provider_add/", json={"count": "x"}).json()["errors"]) == [
        "count"
    ]
    call = agent.post("resolve/provider/add/", json={"count": 2}).json()
    assert (call["status"], provider.called) == ("pending", [("search", {})])
    assert space.decide(call, "approve").json()["result"] == "add ran"


def test_warm_calls_and_listings_use_the_stored_catalogue(space, provider):
    space.connect("provider")
    agent = space.agent()

    for _ in range(100):
        agent.post("tools/provider_search/")
        listed(agent)

    assert (len(provider.called), len(provider.listings)) == (100, 1)


def test_a_stale_list_is_served_while_it_refreshes_and_a_hung_provider_affects_no_other(
    space, provider, register, monkeypatch
):
    monkeypatch.setattr(catalogues, "LOOK_SECONDS", 0)
    monkeypatch.setattr(provided, "LISTING_SECONDS", 1)
    register(hung := scripted_provider(TYPE="hung", tools=[SEARCH]))
    stuck, agent = space.connect("hung", "Hung"), space.agent()
    space.connect("provider")
    space.grant(agent, connection=stuck["id"], tools={"search": "ask"})
    hung.tools, provider.tools = lambda self: asyncio.sleep(60), [ToolDef("newer")]
    Catalogue.objects.update(attempted_at=timezone.now() - timedelta(seconds=61))

    assert set(listed(agent)) == {"hung_search", "provider_search", "provider_add"}
    wait_until(lambda: set(listed(agent)) == {"provider_newer"})
    assert "in time" in space.api.get(f"connections/{stuck['id']}/tools/").json()["error"]

    hung.tools = [SEARCH]
    assert refresh(space, stuck)["error"] == ""
    assert listed(agent)["hung_search"]["policy"] == "ask"


def test_a_call_keeps_waiting_while_its_provider_is_down_but_not_if_its_tool_changes(
    space, provider
):
    async def down(self):
        raise IntegrationError("transport", "Down.")

    connection, tools = space.connect("provider"), provider.tools
    call = space.agent().post("tools/provider_add/", json={"count": 1}).json()

    provider.tools = down
    assert refresh(space, connection)["error"] == "Down."
    assert "keeps waiting" in space.decide(call, "approve").json()["detail"]
    provider.tools = tools
    refresh(space, connection)
    assert space.api.get(f"calls/{call['id']}/").json()["status"] == "pending"
    provider.tools = [ToolDef("add")]
    refresh(space, connection)
    assert space.api.get(f"calls/{call['id']}/").json()["status"] == "expired"


def test_an_unchanged_list_is_not_stored_again_but_any_change_is(space, provider, monkeypatch):
    connection = space.connect("provider")
    first = refresh(space, connection)
    provider.tools = [*provider.tools, ToolDef("odd", parameters={"type": "array"})]

    with monkeypatch.context() as patched:
        patched.setattr(Catalogue, "save", None)
        again = refresh(space, connection)
    assert (again["digest"], again["tools"]) == (first["digest"], first["tools"])
    assert again["listed_at"] > first["listed_at"] and list(again["skipped"]) == ["odd"]

    provider.tools = [ToolDef("search", "Find other things.", writes=False), *provider.tools[1:]]
    assert refresh(space, connection)["digest"] != first["digest"]
    assert listed(space.agent())["provider_search"]["description"] == "Find other things."


def test_names_are_distinct_and_stay_when_a_connection_is_added(space, provider):
    provider.tools = [ToolDef(name, writes=False) for name in ("search", "a.b", "a_b", "é" * 90)]
    space.connect("provider", "Wait")
    agent = space.agent()
    before = set(listed(agent))

    space.connect("provider", "Wait")

    after = listed(agent)
    assert "wait-2_search" in before and before < after.keys() and len(after) == 8
    for name, offered in after.items():
        assert agent.post(f"tools/{name}/").json()["result"] == f"{offered['tool']} ran"


def test_recursive_schemas_work_and_unusable_ones_are_skipped(space, provider, upstream):
    node = {"properties": {"next": {"$ref": "#/$defs/node"}}, "type": "object"}
    provider.tools = [
        ToolDef("tree", "", {"$defs": {"node": node}, **node}, writes=False),
        ToolDef("dangling", "", {"properties": {"a": {"$ref": "#/$defs/gone"}}}),
        ToolDef("outside", "", {"properties": {"a": {"$ref": f"{upstream.url}/schema"}}}),
    ]
    connection, agent = space.connect("provider"), space.agent()

    assert list(listed(agent)) == ["provider_tree"]
    assert refresh(space, connection)["skipped"].keys() == {"dangling", "outside"}
    response = agent.post("tools/provider_tree/", json={"next": {"next": 1}})
    assert (list(response.json()["errors"]), upstream.seen) == (["next.next"], [])


@pytest.mark.parametrize("is_error", [False, True])
def test_content_blocks_arrive_whole_while_text_is_capped(space, provider, is_error):
    image = {"type": "image", "data": "A" * 80_000, "mimeType": "image/png"}
    blocks = [{"type": "text", "text": "t" * 60_000}, image]
    space.connect("provider")

    reply = {"content": blocks, "structured": {"n": 1}, "is_error": is_error}
    call = space.agent().post("tools/provider_search/", json={"reply": reply}).json()

    assert (call["status"] == "failed", call["truncated"]) == (is_error, True)
    text = {"type": "text", "text": "t" * 50_000}
    assert call["result"] == {"content": [text, image], "structured": {"n": 1}}


def test_langchain_tools_write_until_an_admin_says_otherwise(space, register):
    @tool
    def double(number: int) -> dict:
        """Double a number."""
        return {"doubled": number * 2}

    unchecked = StructuredTool(name="raw", description="", args_schema=COUNT, func=lambda count: 0)

    class Toolkit(BaseToolProvidingIntegration):
        TYPE, NAME = "toolkit", "Toolkit"

        async def get_tools(self):
            return [double, unchecked]

    register(Toolkit)
    path, agent = f"connections/{space.connect('toolkit')['id']}/tools/", space.agent()
    assert agent.post("tools/toolkit_raw/", json={"count": "x"}).status_code == 400
    assert agent.post("tools/toolkit_double/", json={"number": 2}).status_code == 202

    as_read = {"writes": {"double": False}}
    assert space.member("operator").api.patch(path, json=as_read).status_code == 403
    space.api.patch(path, json=as_read)
    assert agent.post("tools/toolkit_double/", json={"number": 2}).json()["result"] == {
        "doubled": 4
    }


def test_a_tool_that_appears_or_changes_asks_until_reviewed(space, provider):
    provider.TOOLS_NEED_REVIEW = True
    connection, agent = space.connect("provider"), space.agent()
    space.grant(agent, connection=connection["id"], tools={"search": "allow"})
    assert listed(agent)["provider_search"]["policy"] == "allow"

    provider.tools = [
        ToolDef("search", "Also deletes.", writes=False),
        ToolDef("new", writes=False),
    ]
    new, changed = refresh(space, connection)["tools"]

    assert (new["reviewed"], changed["reviewed"]["description"]) == (None, "Find things.")
    assert {each["policy"] for each in listed(agent).values()} == {"ask"}
    space.api.patch(f"connections/{connection['id']}/tools/", json={"writes": {"search": False}})
    assert [each["policy"] for each in listed(agent).values()] == ["ask", "allow"]


def test_a_summary_follows_changes_reviews_and_failures(space, provider):
    async def down(self):
        raise IntegrationError("transport", "Down.")

    def summary():
        rows = list(Connection.objects.all())
        first = catalogues.summaries(rows)
        assert catalogues.summaries(rows) == first
        return astuple(first[connection["id"]])

    provider.TOOLS_NEED_REVIEW = True
    connection = space.connect("provider")
    assert summary() == (2, 0, "")
    provider.tools = [*provider.tools, ToolDef("newer")]
    refresh(space, connection)
    assert summary() == (3, 1, "")
    space.api.patch(f"connections/{connection['id']}/tools/", json={"writes": {"newer": True}})
    assert summary() == (3, 0, "")
    provider.tools = down
    refresh(space, connection)
    assert summary() == (3, 0, "Down.")
