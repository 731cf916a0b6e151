import asyncio
import dataclasses
import gc
import json
import types
from abc import abstractmethod
from datetime import date

import httpx
import pytest
from pydantic import BaseModel, Field

from integrations.agents import AgentConfig, ApprovalPending, CallFailed, IntegrationError
from integrations.models import Connection, Grant
from integrations.sdk import BaseIntegration, DocumentPublisher, tool
from integrations.services import loop
from integrations.services.calling.toolbox import Toolbox
from integrations.services.connecting.live import Live
from tests.plugins import TOKEN, AsyncRemote, Lookup
from tests.servers.scripted import Reply


class Booking(BaseModel):
    day: date
    berth: int = Field(alias="berthNumber")


class Berths(BaseIntegration):
    @abstractmethod
    @tool(writes=False)
    async def check(self, booking: Booking, *, note: str = "") -> Booking:
        """Check a booking."""


class Marina(Berths):
    TYPE = NAME = "marina"

    async def check(self, booking, *, note=""):
        return booking

    @tool(writes=False)
    def weather(self) -> str:
        """Not a tool of the type."""
        return "fog"


@pytest.fixture
def resolve(space, config):
    return lambda kind: config.integration_plugin_resolver().resolve(space.access.data_set.pk, kind)


def propose(lookup, value=1):
    with pytest.raises(ApprovalPending) as raised:
        lookup.write(value)
    return raised.value


def test_it_gives_the_granted_active_subclass_added_last(space, remote, upstream):
    agent, pk = space.agent(None), space.access.data_set.pk
    resolver = AgentConfig(data_set="handbook", agent=agent.id).integration_plugin_resolver()
    second = space.connect("async_remote", "Second", base_url=upstream.url)
    space.connect("remote", "Not granted", base_url=upstream.url)
    assert resolver.resolve(pk, Lookup) is None

    for connection in (remote, second):
        space.grant(agent, connection=connection["id"])
    assert [str(each) for each in resolver.resolve_all(pk, Lookup)] == ["Second", "Remote"]
    assert [str(each) for each in resolver.resolve_all(pk, AsyncRemote)] == ["Second"]
    assert resolver.resolve(pk, Lookup).read() == [1]  # Plain, as the type declares it.
    assert resolver.resolve(pk, DocumentPublisher) is resolver.resolve(pk + 1, Lookup) is None

    row = Connection.objects.get(pk=second["id"])
    row.status = next(status for status in Connection.Status if status != "active")
    row.save()
    assert str(resolver.resolve(pk, Lookup)) == "Remote"


def test_calls_pass_the_gate(space, remote, resolve, upstream):
    upstream.routes["/echo"] = {"token": TOKEN}

    assert TOKEN not in resolve(Lookup).read("echo", limit=2)["token"]

    [entry] = space.api.get("calls/").json()["results"]
    assert (entry["via"], entry["arguments"]) == ("python", {"path": "echo", "limit": 2})


def test_objects_go_in_and_come_out_and_async_stays_async(space, register, resolve):
    register(Marina)
    space.connect("marina")
    berths, booking = resolve(Berths), Booking(day=date(2030, 1, 2), berthNumber=7)

    assert asyncio.run(berths.check(booking, note="late")) == booking
    assert not hasattr(berths, "weather")
    assert resolve(Marina).weather() == "fog"


def test_nothing_leads_to_the_settings_the_clients_or_the_instance(remote, resolve):
    lookup = resolve(Lookup)
    assert [name for name in dir(lookup) if not name.startswith("_")] == ["read", "write"]

    found, waiting = {}, [lookup, propose(lookup).__dict__]
    while waiting:
        if id(each := waiting.pop()) not in found and not isinstance(each, type):
            found[id(each)] = each
            is_function = isinstance(each, types.FunctionType)
            waiting += (each.__closure__ or ()) if is_function else gc.get_referents(each)
    private = (BaseIntegration, BaseModel, Connection, Live, Toolbox, httpx.Client)
    assert [each for each in found.values() if isinstance(each, private)] == []


@pytest.mark.parametrize(
    ("positional", "keywords", "words"),
    [
        ((), {"limit": 11}, "limit"),
        ((), {"other": 1}, "other"),
        (("a",), {"path": "b"}, "twice"),
        (("a", "new", 1, 2), {}, "too many"),
        ((object(),), {}, "not data"),
        (("x" * 5_000_000,), {}, "4 MB"),
    ],
)
def test_bad_arguments_send_nothing(remote, resolve, upstream, positional, keywords, words):
    with pytest.raises(IntegrationError, match=words) as raised:
        resolve(Lookup).read(*positional, **keywords)

    assert (raised.value.kind, upstream.seen) == ("invalid_arguments", [])


def test_a_failure_keeps_its_kind(remote, resolve, upstream):
    upstream.routes["/data"] = Reply(status=429)

    with pytest.raises(CallFailed) as raised:
        resolve(Lookup).read()

    assert (raised.value.kind, raised.value.status) == ("rate_limited", "failed")


def test_a_write_waits_for_approval(space, remote, resolve, upstream):
    pending = propose(resolve(Lookup), date(2030, 1, 2))
    assert pending.approval_url.endswith(f"/calls/{pending.id}/")
    with pytest.raises(ApprovalPending):
        pending.wait(0)
    assert upstream.seen == []

    async def wait_while_approving():
        approving = asyncio.to_thread(space.decide, {"id": pending.id}, "approve")
        return (await asyncio.gather(pending.wait_async(), approving))[0]

    assert asyncio.run(wait_while_approving()) == pending.wait() == {"stored": True}
    assert [json.loads(seen.body) for seen in upstream.seen] == [{"value": "2030-01-02"}]


def test_a_denial_is_raised_with_its_reason(space, remote, resolve):
    pending = propose(resolve(Lookup))
    space.decide({"id": pending.id}, "deny", reason="Not today.")

    with pytest.raises(CallFailed, match="Not today") as raised:
        pending.wait()

    assert (raised.value.kind, raised.value.status) == ("auth", "denied")


def test_a_revocation_holds_for_what_was_resolved_before(space, remote, agent, resolve, upstream):
    lookup = resolve(Lookup)

    space.grant(agent, connection=remote["id"], tools={"read": "deny"})
    with pytest.raises(IntegrationError, match="no such tool"):
        lookup.read()
    Grant.objects.all().delete()
    with pytest.raises(IntegrationError, match="no longer granted"):
        lookup.write()
    space.api.delete(f"agents/{agent.id}/")
    with pytest.raises(IntegrationError, match="no such agent"):
        lookup.read()
    assert upstream.seen == []


def test_a_plain_call_works_in_a_loop_and_refuses_to_block_the_gates_own(remote, resolve):
    lookup = resolve(Lookup)

    async def read():
        return lookup.read()

    assert asyncio.run(read()) == [1]
    with pytest.raises(RuntimeError, match="own loop"):
        loop.run(read())


def test_a_copied_config_acts_as_its_own_agent(space, remote, config):
    space.agent(None, "Idle")

    resolver = dataclasses.replace(config, agent="Idle").integration_plugin_resolver()

    assert resolver.resolve(space.access.data_set.pk, Lookup) is None


@pytest.mark.parametrize(
    ("data_set", "name", "words"),
    [("none", "Twin", "slug 'none'"), ("handbook", "X", "It has"), ("handbook", "Twin", "its id")],
)
def test_an_agent_that_cannot_be_told_is_explained(space, data_set, name, words):
    for _ in range(2):
        space.agent(name="Twin")

    with pytest.raises(IntegrationError, match=words):
        AgentConfig(data_set=data_set, agent=name).integration_plugin_resolver()
