"""Searching and reading records as an agent: `records/?q=`, `search_records` and `get_record`."""

import json

import pytest

from integrations.agents import AgentBuilder, AgentConfig
from integrations.sdk import Record, ToolDef
from integrations.services.calling.results import MAX_RESULT_CHARACTERS
from tests.mcp_server.wire import Wire
from tests.plugins import scripted_provider

pytestmark = pytest.mark.database

BOTH = {"search_records", "get_record"}


@pytest.fixture
def add(space, script):
    def add_source(name, *records):
        script.listing = records
        space.sync(source := space.connect("scripted", name))
        return source["id"]

    return add_source


@pytest.fixture
def sources(add):
    return {
        name: add(name, Record(name, f"{name} tides", "The tide turns.", data={"n": 1}))
        for name in ("Public", "Private")
    }


def tools(client):
    return {tool["name"]: tool for tool in client.get("tools/").json()["results"]}


def search(client, query="tide", **arguments):
    return client.post("tools/search_records/", json={"query": query, **arguments}).json()


def read(client, id, **arguments):
    return client.post("tools/get_record/", json={"id": id, **arguments}).json()


def reach(space, client):
    """The connections whose record each way of reading gives."""

    def listed(path):
        return {row["external_id"] for row in client.get(path).json()["results"]}

    ids = {name: record["id"] for name, record in space.records().items()}
    hits = (search(client).get("result") or {"results": []})["results"]
    routes = listed("records/")
    assert routes == listed("records/?q=tide") == listed("changes/")
    assert routes == {name for name, id in ids.items() if client.get(f"records/{id}/").is_success}
    return {
        "search": {hit["connection_name"] for hit in hits},
        "get": {name for name, id in ids.items() if read(client, id)["status"] == "succeeded"},
        "routes": routes,
    }


def test_the_route_ranks_and_pages(space, add):
    add("Notes", *(Record(n, text=f"tide {n}") for n in range(6)), Record("best", "Tide"))
    found, url = [], "records/?q=TIDE%00&limit=3"

    while url:
        page = space.api.get(url).json()
        found, url = found + page["results"], page["next"]

    assert [record["external_id"] for record in found] == ["best", *"012345"]
    assert found[1]["snippet"] == found[1]["text"] == "tide 0"
    assert space.api.get("records/?q=tide&offset=-1").status_code == 400


def test_the_tools_come_with_the_first_source(space, add):
    agent = space.agent()
    assert tools(agent) == {}
    assert agent.post("tools/search_records/", json={"query": "a"}).status_code == 404

    add("Notes")

    listed = tools(agent)
    assert set(listed) == BOTH
    assert {(tool["connection"], tool["writes"]) for tool in listed.values()} == {(None, False)}
    assert tools(space.agent(access=None, name="Stranger")) == {}


def test_a_search_and_a_read_are_audited_calls(space, sources):
    agent = space.agent()

    found = search(agent, "public")
    [hit] = found["result"]["results"]
    page = read(agent, hit["id"])

    assert (hit["title"], hit["snippet"]) == ("Public tides", "The tide turns.")
    assert (page["result"]["text"], page["result"]["data"]) == ("The tide turns.", {"n": 1})
    assert "Public tides" in found["evidence"] and "0 to 15 of 15" in page["evidence"]
    logged = space.api.get("calls/").json()["results"]
    assert [(call["id"], call["tool"], call["arguments"]) for call in logged] == [
        (page["id"], "get_record", {"id": hit["id"]}),
        (found["id"], "search_records", {"query": "public"}),
    ]


def test_bad_arguments_are_answered_and_any_query_is_good(space, sources):
    id = space.records()["Public"]["id"]

    assert search(space.api, limit=0)["status"] == read(space.api, 10**30)["status"] == 400
    assert read(space.api, id + 100)["error"]["kind"] == "not_found"
    assert read(space.api, id, offset=16)["error"]["kind"] == "invalid_arguments"
    for query in ("", "\0", '"', "🌊" * 100_000):
        assert search(space.api, query)["result"]["results"] == []


def test_people_need_the_operator_role(space, sources):
    assert search(space.member("viewer").api)["status"] == 403
    assert search(space.member("operator").api)["status"] == "succeeded"


@pytest.mark.parametrize("piece", ["plain words ", '\x01"\n', "潮🌊"])
def test_a_long_text_comes_whole_in_pages_under_the_cap(space, add, piece):
    text = (piece * 50_000)[:90_000]
    add("Notes", Record("long", "\x02" * 9000, text, "\x03" * 9000, data=["\x04" * 90_000]))
    id, offset, pages = space.records()["long"]["id"], 0, []

    while offset is not None:
        call = read(space.api, id, offset=offset)
        written = json.dumps(call["result"], ensure_ascii=False, separators=(",", ":"))
        assert not call["truncated"] and len(written) <= MAX_RESULT_CHARACTERS
        pages.append(call["result"])
        offset = call["result"]["next_offset"]

    assert "".join(page["text"] for page in pages) == text
    assert pages[0]["data_truncated"]


def test_matches_that_exceed_the_cap_move_to_the_next_page(space, add):
    add("Notes", *(Record(n, text="tide", url="u" * 2000) for n in range(60)))
    ids, offset = [], 0

    while offset is not None:
        call = search(space.api, limit=50, offset=offset)
        assert not call["truncated"]
        ids += [hit["id"] for hit in call["result"]["results"]]
        offset = call["result"]["next_offset"]

    assert len(ids) == len(set(ids)) == 60


def test_an_agent_reaches_only_its_granted_connections(space, sources):
    agent = space.agent(access=None)
    space.grant(agent, connection=sources["Public"])

    assert reach(space, agent) == {"search": {"Public"}, "get": {"Public"}, "routes": {"Public"}}
    assert search(agent, connection=sources["Private"])["result"]["results"] == []


def test_denying_takes_a_grants_connections_from_that_tool(space, sources):
    agent, all, public = space.agent(), set(sources), {"Public"}

    space.grant(agent, connection=sources["Private"], tools={"search_records": "deny"})
    assert reach(space, agent) == {"search": public, "get": all, "routes": all}

    space.grant(agent, connection=sources["Private"], tools={"get_record": "deny"})
    assert reach(space, agent) == {"search": all, "get": public, "routes": all}

    space.grant(agent, connection=sources["Private"], tools=dict.fromkeys(BOTH, "deny"))
    assert reach(space, agent) == {"search": public, "get": public, "routes": public}


def test_the_narrowest_grant_decides(space, add):
    agent = space.agent()
    assert space.grant(agent, access="all", tools=dict.fromkeys(BOTH, "deny")).is_success
    public = add("Public", Record("Public", text="tide"))
    add("Private", Record("Private", text="tide"))
    assert tools(agent) == {}
    assert reach(space, agent) == {"search": set(), "get": set(), "routes": set()}

    space.grant(agent, connection=public, tools={"search_records": "allow"})

    assert set(tools(agent)) == {"search_records"}
    assert reach(space, agent) == {"search": {"Public"}, "get": set(), "routes": {"Public"}}


def test_asking_is_refused_except_for_a_providers_tool_of_that_name(space, register, sources):
    register(scripted_provider(tools=[ToolDef("get_record", writes=False)]))
    agent, asking = space.agent(), {"get_record": "ask"}

    wide = [{"access": "all"}, {"integration_type": "document-source"}]
    for target in [*wide, {"connection": sources["Public"]}]:
        refusal = space.grant(agent, tools=asking, **target)
        assert refusal.status_code == 400 and "cannot wait for approval" in refusal.text
    assert space.grant(agent, connection=space.connect("provider")["id"], tools=asking).is_success


def test_mcp_serves_them_directly_and_through_tool_search(space, sources):
    agent = space.agent()
    wire = Wire(agent.key)
    assert set(wire.tools()) == BOTH
    [hit] = wire.data("search_records", {"query": "private"})["result"]["results"]

    assert space.api.patch(f"agents/{agent.id}/", json={"searches_tools": True}).is_success

    assert not BOTH & set(wire.tools())
    assert {
        tool["name"] for tool in wire.data("search_tools", {"query": "records"})["tools"]
    } == BOTH
    assert wire.data("describe_tool", {"name": "get_record"})["input_schema"]["required"] == ["id"]
    call = wire.data("call_tool", {"name": "get_record", "arguments": {"id": hit["id"]}})
    assert call["result"]["title"] == "Private tides"


def test_langchain_has_them(space, sources):
    space.agent()
    built = AgentBuilder(AgentConfig(data_set="handbook", agent="Assistant")).build_tools()

    by_name = {tool.name: tool for tool in built}
    assert set(by_name) == BOTH
    assert "Public tides" in by_name["search_records"].invoke({"query": "public"})
