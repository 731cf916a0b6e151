"""Who changed what."""

import json

import pytest
from pydantic import SecretStr

from integrations.models import Agent, ApiKey, Event
from integrations.sdk import Record, ToolDef
from integrations.services.access import Caller
from integrations.services.team import agents, data_sets, history
from tests.api.oauth_provider import Provider, come_back, start
from tests.plugins import TOKEN, Guarded, Remote, scripted_provider, scripted_source

pytestmark = pytest.mark.database


def events(space, **query):
    """Oldest first."""
    return space.api.get("history/", params=query).json()["results"][::-1]


def told(space, **query):
    return [(event["action"], event["details"]) for event in events(space, **query)]


def change(before, after):
    return {"before": before, "after": after}


def test_an_agents_life(space):
    agent = space.agent()
    path = f"agents/{agent.id}/"
    for _ in range(2):
        space.api.patch(path, json={"name": "Reader", "access": None})
    first = ApiKey.objects.get(agent=agent.id)
    new = space.api.post(f"{path}keys/{first.pk}/rotate/").json()
    space.api.delete(f"{path}keys/{new['id']}/")
    space.api.delete(path)

    found = events(space, q=space.key[:9])
    assert [(event["action"], event["subject"]) for event in found] == [
        ("agent.created", "Assistant"),
        ("grant.created", "Assistant on the whole data set"),
        ("key.created", f"{first} of Assistant"),
        ("agent.changed", "Reader"),
        ("grant.revoked", "Reader on the whole data set"),
        ("key.rotated", f"{first} of Reader"),
        ("key.revoked", f"{new['prefix']}… of Reader"),
        ("agent.deleted", "Reader"),
    ]
    assert found[3]["details"] == {"name": change("Assistant", "Reader")}
    assert {(e["actor"], e["actor_key"]) for e in found} == {("root", f"{space.key[:9]}…")}


def test_grants_are_recorded_with_policies_and_exceptions(space, register, upstream):
    register(Remote)
    target = {"connection": space.connect("remote", base_url=upstream.url)["id"]}
    agent = space.agent(access=None)
    for _ in range(2):
        space.grant(agent, **target, tools={"write": "deny"})
    assert space.grant(agent, **target, tools={"write": "allow"}).status_code == 400
    grant = space.grant(agent, **target, tools={"write": "allow"}, exceptions={"write": "Safe"})
    space.api.delete(f"agents/{agent.id}/grants/{grant.json()['id']}/")

    excepted = {"write": change(None, "Safe (root)")}
    withdrawn = {"write": change("Safe (root)", None)}
    assert told(space, kind="Grant") == [
        ("grant.created", {"policies": {"write": change(None, "deny")}}),
        ("grant.changed", {"policies": {"write": change("deny", "allow")}, "exceptions": excepted}),
        ("grant.revoked", {"policies": {"write": change("allow", None)}, "exceptions": withdrawn}),
    ]


def test_reviewing_tools_is_recorded(space, register):
    register(provider := scripted_provider(tools=[ToolDef("add")], TOOLS_NEED_REVIEW=True))
    path = f"connections/{space.connect('provider')['id']}/tools/"
    provider.tools = [ToolDef("add"), ToolDef("drop")]
    space.api.post(path)
    for _ in range(2):
        assert space.api.patch(path, json={"writes": {"add": False, "drop": True}}).is_success

    tools = {"add": change("writes", "reads"), "drop": change("not reviewed", "writes")}
    assert told(space, q="tools_reviewed") == [("connection.tools_reviewed", {"tools": tools})]


def test_confirming_and_restoring_deletions_is_recorded(space, register):
    register(source := scripted_source())
    source.listing = [Record(name) for name in "abc"]
    connection = space.connect("scripted")
    space.sync(connection)
    source.listing = source.listing[:1]
    run = space.sync(connection, full=True)["id"]
    for step in ("confirm-deletions", "restore", "restore"):
        space.api.post(f"runs/{run}/{step}/")

    what = {"records": 2, "run": run}
    assert told(space, kind="records") == [("records.deleted", what), ("records.restored", what)]


def test_no_secret_or_key_reaches_an_event(space, register, upstream):
    register(Remote, Guarded)
    provider = Provider(upstream)
    remote = space.connect("remote", base_url=upstream.url, api_token=TOKEN)
    assert space.edit(remote, config={"api_token": "second-api-token"}).is_success
    client = {"client_id": "tidegate", "client_secret": "the-client-secret"}
    guarded = space.connect("guarded", base_url=upstream.url, **client)
    come_back(space, start(space, guarded))
    assert space.api.post(f"connections/{guarded['id']}/oauth/disconnect/").is_success
    agent = space.agent(name=f"Uses {space.key}")
    reason = {"tools": {"write": "allow"}, "exceptions": {"write": f"For {agent.key}"}}
    assert space.grant(agent, connection=remote["id"], **reason).is_success
    under = f"agents/{agent.id}/keys/"
    assert space.api.post(under, json={"name": agent.key}).status_code == 400
    added = space.api.post(under).json()
    rotated = space.api.post(f"{under}{added['id']}/rotate/").json()
    digests = list(ApiKey.objects.values_list("digest", flat=True))
    space.api.delete(f"agents/{agent.id}/")
    space.api.delete(f"connections/{remote['id']}/")
    history.record(Caller(space.user), None, "a.b", "c", value=SecretStr(TOKEN), who=space.user)

    stored = json.dumps(list(Event.objects.values()), default=str).lower()
    for action in ("connection.connected", "connection.disconnected", "key.rotated"):
        assert action in stored
    for secret in [
        *(TOKEN, "second-api-token", "the-client-secret", "the-one-time-code", provider.valid),
        *("refresh-token-1", space.key, agent.key, added["key"], rotated["key"], *digests),
        space.user.password,
    ]:
        assert secret.lower() not in stored


def test_a_change_that_cannot_be_recorded_is_not_made(space, monkeypatch):
    agent = Agent.objects.get(pk=space.agent().id)
    monkeypatch.setattr(Event, "save", lambda self: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        agents.update(space.access, agent, name="Other")
    assert Agent.objects.get().name == "Assistant"


def test_people_of_the_data_set_filter_and_page_it(space):
    agent, other = space.agent(name="Überwacher 100%"), space.member("admin")
    other.agent(name="Second")

    assert {e["subject"] for e in events(space, kind="agent", q="ÜBER 0%")} == {"Überwacher 100%"}
    assert {e["actor"] for e in events(space, actor=other.user.username.upper())} == {"admin-1"}
    assert events(space, q="%%") == []
    assert space.api.get("history/?q=%00").status_code == 400
    assert space.member("viewer").api.get("history/?limit=2").json()["next"]
    assert agent.get("history/").status_code == 403
    assert space.member(None).api.get("history/").status_code == 404


def test_an_admin_cannot_erase_it_by_deleting_the_data_set(space):
    admin = space.member("admin")
    admin.agent()
    data_sets.delete(admin.access)

    kept = history.of_installation(Caller(space.user)).get(action="agent.created")
    assert (kept.data_set_name, kept.actor) == ("Handbook", admin.user.username)
