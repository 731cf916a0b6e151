"""Agents and their keys."""

from django.db import transaction
from django.db.models import QuerySet

from ...models import Agent, ApiKey, Role
from ..access import Access
from ..names import clean_name
from . import keys


def listed(access: Access) -> QuerySet[Agent]:
    access.require(Role.VIEWER)
    return access.data_set.agents.prefetch_related("grants", "keys")


@transaction.atomic
def create(access: Access, name: str, *, grant_all: bool) -> tuple[Agent, str]:
    """The agent and its first key."""
    access.require(Role.ADMIN)
    agent = access.data_set.agents.create(name=clean_name(name))
    if grant_all:
        agent.grants.create()
    return agent, keys.issue(agent)[1]


@transaction.atomic
def update(
    access: Access,
    agent: Agent,
    *,
    name: str | None = None,
    grant_all: bool | None = None,
    searches_tools: bool | None = None,
) -> None:
    access.require(Role.ADMIN)
    if name is not None:
        agent.name = clean_name(name)
        agent.save(update_fields=["name"])
    if searches_tools is not None:
        agent.searches_tools = searches_tools
        agent.save(update_fields=["searches_tools"])
    if grant_all:
        agent.grants.get_or_create(connection=None, integration_type="")
    elif grant_all is not None:
        agent.grants.filter(connection=None, integration_type="").delete()


def delete(access: Access, agent: Agent) -> None:
    access.require(Role.ADMIN)
    agent.delete()


def issue_key(access: Access, agent: Agent) -> tuple[ApiKey, str]:
    access.require(Role.ADMIN)
    return keys.issue(agent)


def revoke_key(access: Access, key: ApiKey) -> None:
    access.require(Role.ADMIN)
    key.delete()
