"""A first script that acts as an agent."""

from django.conf import settings

from ..models import Agent


def text(agent: Agent) -> str:
    # The address is in it because a server that was given only a port has no such variable.
    return f"""import os

os.environ["TIDEGATE_PUBLIC_URL"] = "{settings.PUBLIC_URL}"  # for approval links

from integrations.agents import AgentBuilder, AgentConfig

config = AgentConfig(data_set="{agent.data_set.slug}", agent={agent.pk})
tools = AgentBuilder(config).build_tools()
print([tool.name for tool in tools])"""
