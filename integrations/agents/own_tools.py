"""What an agent's author writes: tools of its own, and what they are given."""

from collections.abc import Callable
from typing import Any, ClassVar

from ..sdk import tool
from ..sdk.introspection import ToolSpec, tools_of


class Injector:
    """What an agent's own tools depend on. Each keyword becomes an attribute."""

    def __init__(self, **dependencies: Any) -> None:
        vars(self).update(dependencies)


class AgentTool[Injected: Injector]:
    """Define `NAME` and `run`, plain or async. Its signature and docstring describe the tool."""

    NAME: ClassVar[str]
    run: Callable[..., Any]

    def __init__(self, injector: Injected) -> None:
        self._injector = injector


def spec_of(own: type[AgentTool[Any]]) -> ToolSpec:
    if not (hasattr(own, "NAME") and hasattr(own, "run")):
        raise TypeError(f"{own.__name__} must define NAME and run.")
    # Only its description and arguments are used: the gate sees the calls that it makes.
    tool(writes=True)(own.run)
    return tools_of(own)["run"]
