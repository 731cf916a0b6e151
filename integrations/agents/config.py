"""Which of Tidegate's agents a builder acts as, and what it brings of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from django.db import DatabaseError

from project import database

from ..models import Agent
from ..sdk import IntegrationError
from ..services import loop
from .own_tools import AgentTool
from .resolver import IntegrationPluginResolver, Resolver

if TYPE_CHECKING:  # Not lazy: a dataclass reads its annotations, which would import it.
    from langchain_core.tools import BaseTool


class _OwnResolver:
    config: AgentConfig

    def __call__(self) -> Resolver:
        return IntegrationPluginResolver(find_agent(self.config).pk)


@dataclass(kw_only=True)
class AgentConfig:
    data_set: str  # its slug
    agent: str | int  # its name or id
    tools: Sequence[type[AgentTool[Any]] | BaseTool] = ()
    integration_plugin_resolver: Callable[[], Resolver] = field(
        default_factory=_OwnResolver, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        # Always a new one, or a copy made by `dataclasses.replace` would act as the original.
        if isinstance(self.integration_plugin_resolver, _OwnResolver):
            own = self.integration_plugin_resolver = _OwnResolver()
            own.config = self

    @property
    def data_set_id(self) -> int:
        """For using the resolver without a builder."""
        return find_agent(self).data_set_id


def find_agent(config: AgentConfig) -> Agent:
    # On another thread, because Django refuses queries from one that runs a loop.
    agents = loop.run(loop.in_database(_agents_of, config.data_set))
    found = [agent for agent in agents if config.agent in (agent.pk, agent.name)]
    if len(found) == 1:
        return found[0]
    listed = ", ".join(f"{agent.name} (id {agent.pk})" for agent in found or agents)
    if found:
        problem = f"More than one agent is called {config.agent!r}. Give its id: {listed}."
    elif agents:
        problem = f"There is no agent {config.agent!r} in {config.data_set}. It has: {listed}."
    else:
        problem = f"No data set with the slug {config.data_set!r} has an agent."
    raise IntegrationError("config", problem)


def _agents_of(slug: str) -> list[Agent]:
    try:
        return list(Agent.objects.filter(data_set__slug=slug).order_by("pk"))
    except DatabaseError:
        if problem := database.problem():
            raise IntegrationError("config", problem) from None
        raise
