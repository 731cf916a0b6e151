import pytest

from tests.plugins import Remote, UndoableRemote


@pytest.fixture
def plain(space, register, upstream):
    """A connection whose write has no undo."""
    register(Remote, UndoableRemote)
    upstream.routes |= {"/write": {}, "/data": [1]}
    return space.connect("remote", "Plain", base_url=upstream.url)


@pytest.fixture
def agent(space):
    return space.agent(access=None)


def policies(agent):
    return {each["name"]: each["policy"] for each in agent.get("tools/").json()["results"]}


def test_a_grant_covers_a_connection_a_type_or_everything(space, plain, agent, upstream):
    space.connect("remote", "Later", base_url=upstream.url)
    space.connect("mediawiki_publisher", "Wiki", url=upstream.url)
    assert policies(agent) == {}

    grant = space.grant(agent, connection=plain["id"]).json()
    assert policies(agent) == {"plain_read": "allow", "plain_write": "ask"}
    assert agent.get("resolve/lookup/").json()["name"] == "Plain"
    space.api.delete(f"agents/{agent.id}/grants/{grant['id']}/")
    assert agent.post("tools/plain_read/").status_code == 404

    space.grant(agent, integration_type="lookup")
    assert len(policies(agent)) == 4
    space.grant(agent, access="all")
    assert len(policies(agent)) == 7


def test_the_narrowest_grant_that_names_a_tool_decides(space, plain, agent, upstream):
    space.connect("remote", "Other", base_url=upstream.url)
    space.grant(agent, access="all", tools={"read": "ask", "write": "deny"})
    space.grant(agent, integration_type="lookup", tools={"read": "deny"})
    space.grant(agent, connection=plain["id"], tools={"read": " Allow "})

    assert policies(agent) == {"plain_read": "allow"}
    assert agent.post("tools/plain_write/").status_code == 404
    assert agent.post("resolve/lookup/read/").status_code == 404


def test_a_read_can_be_made_to_ask(space, plain, agent, upstream):
    space.grant(agent, connection=plain["id"], tools={"read": "ask"})

    call = agent.post("tools/plain_read/").json()

    assert (call["status"], upstream.seen) == ("pending", [])
    assert space.decide(call, "approve").json()["result"] == [1]


def test_a_bad_grant_changes_nothing(space, plain, agent):
    for body, where in [
        ({}, "connection"),
        ({"connection": 999}, "connection"),
        ({"connection": plain["id"], "integration_type": "lookup"}, "connection"),
        ({"integration_type": "nothing"}, "integration_type"),
        ({"integration_type": "lookup", "tools": {"wirte": "deny"}}, "tools.wirte"),
        ({"integration_type": "lookup", "tools": {"read": "maybe"}}, "tools.read"),
    ]:
        assert list(space.grant(agent, **body).json()["errors"]) == [where]
    assert space.member("operator").grant(agent, access="all").status_code == 403
    assert agent.post(f"agents/{agent.id}/grants/", json={"access": "all"}).status_code == 403
    assert policies(agent) == {}


def test_only_an_undoable_write_runs_unattended(space, plain, agent, upstream):
    for target in ({"connection": plain["id"]}, {"integration_type": "lookup"}, {"access": "all"}):
        refusal = space.grant(agent, tools={"write": "allow"}, **target).json()
        assert "cannot be undone" in refusal["detail"]

    space.api.delete(f"connections/{plain['id']}/")
    space.connect("undoable_remote", base_url=upstream.url)
    assert space.grant(agent, integration_type="lookup", tools={"write": "allow"}).is_success
    assert agent.post("resolve/lookup/write/").json()["status"] == "succeeded"

    space.connect("remote", base_url=upstream.url)
    assert agent.post("resolve/lookup/write/").json()["status"] == "pending"


def test_a_superusers_exception_is_for_one_tool_agent_and_address(space, plain, agent, upstream):
    allow = {"connection": plain["id"], "tools": {"write": "allow"}}
    excepted = {**allow, "exceptions": {"write": "Only a scratch system"}}
    admin = space.member("admin")
    assert admin.grant(agent, **excepted).status_code == 403

    assert space.grant(agent, **excepted).json()["exceptions"]["write"]["by"] == "root"
    assert admin.grant(agent, **allow).is_success
    assert agent.post("tools/plain_write/").json()["status"] == "succeeded"
    assert space.grant(space.agent(), **allow).status_code == 400

    space.edit(plain, config={"base_url": f"{upstream.url}/production"})
    assert agent.post("tools/plain_write/").json()["status"] == "pending"
