"""Agents. `key_changes` makes their keys, and `grants` says what they may use."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from ...models import Agent, Role
from ..access import Access, find
from ..names import clean_name
from . import grants, history, key_changes
from .data_sets import lock_as_admin


def listed(access: Access) -> QuerySet[Agent]:
    access.require(Role.VIEWER)
    return access.data_set.agents.prefetch_related("grants", "keys")


@transaction.atomic
def create(access: Access, name: str, *, grant_all: bool, **key_terms: Any) -> tuple[Agent, str]:
    """The agent and its first key."""
    lock_as_admin(access)
    agent = access.data_set.agents.create(name=clean_name(name))
    history.record(access.caller, access.data_set, "agent.created", agent)
    if grant_all:
        grants.put(access, agent)
    return agent, key_changes.create(access.caller, agent, **key_terms)[1]


@transaction.atomic
def update(
    access: Access,
    agent: Agent,
    *,
    name: str | None = None,
    grant_all: bool | None = None,
    searches_tools: bool | None = None,
) -> None:
    lock_as_admin(access)
    before = find(Agent.objects.all(), agent.pk)
    agent.name = before.name if name is None else clean_name(name)
    agent.searches_tools = before.searches_tools if searches_tools is None else searches_tools
    if changed := history.differences(_settings(before), _settings(agent)):
        agent.save(update_fields=list(changed))
        history.record(access.caller, access.data_set, "agent.changed", agent, **changed)
    widest = agent.grants.filter(connection=None, integration_type="").first()
    if grant_all and not widest:
        grants.put(access, agent)
    elif grant_all is False and widest:
        grants.revoke(access, widest)


@transaction.atomic
def delete(access: Access, agent: Agent) -> None:
    lock_as_admin(access)
    agent = find(Agent.objects.all(), agent.pk)
    lost = {"keys": [*map(str, agent.keys.all())], "grants": [*map(str, agent.grants.all())]}
    history.record(access.caller, access.data_set, "agent.deleted", agent, **lost)
    agent.delete()


def _settings(agent: Agent) -> dict[str, Any]:
    return {"name": agent.name, "searches_tools": agent.searches_tools}
