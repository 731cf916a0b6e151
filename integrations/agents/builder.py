"""Putting an agent's own tools and its granted ones together."""

import logging
from importlib.util import find_spec

lazy from langchain_core.tools import BaseTool

from ..models import Call
from ..services.calling.menu import Menu
from ..services.calling.toolbox import Toolbox
from . import bridge
from .config import AgentConfig, find_agent
from .own_tools import Injector
lazy from . import langchain_tools

logger = logging.getLogger(__name__)


class AgentBuilder[Config: AgentConfig]:
    def __init__(self, config: Config) -> None:
        agent = find_agent(config)
        self._config = config
        self._agent_id = agent.pk
        self._data_set_id = agent.data_set_id

    def build_tools(self) -> list[BaseTool]:
        """The agent's own tools, then those that it is granted now, as LangChain tools."""
        if find_spec("langchain_core") is None:
            raise ImportError(
                "LangChain tools need langchain-core. Install Tidegate with its `langchain` "
                "extra, or run: pip install langchain-core"
            )

        injector = self._build_injector()
        tools = [
            langchain_tools.of_own(own(injector)) if isinstance(own, type) else own
            for own in self._config.tools
        ]
        taken = {tool.name for tool in tools}
        for item in bridge.run(self._agent_id, lambda box: Menu(box, Call.Via.PYTHON).items()):
            if item.name in taken:
                logger.warning("The tool %s is left out: the agent has its own.", item.name)
            else:
                tools.append(langchain_tools.of_granted(self._agent_id, item))
        return tools

    def skill_cards(self) -> str:
        """Markdown for the system prompt: how to use the granted systems. It may be empty."""
        return bridge.run(self._agent_id, _skill_cards)

    def _build_injector(self) -> Injector:
        """Override this to give the agent's own tools what they need."""
        return Injector()


async def _skill_cards(toolbox: Toolbox) -> str:
    prefixes: dict[str, list[str]] = {}
    for each in await toolbox.resolve_all():
        if each.offers and (card := each.live.settings.entry.skill.strip()):
            prefixes.setdefault(card, []).append(f"`{each.connection.slug}_`")
    return "\n\n".join(
        f"For the tools whose names start with {' or '.join(names)}:\n\n{card}"
        for card, names in prefixes.items()
    )
