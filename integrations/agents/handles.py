"""What the resolver gives: a type's tools as methods. It holds ids, never the integration."""

import inspect
import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from ..models import Call
from ..sdk import IntegrationError
from ..sdk.introspection import signature_of, tools_of
from ..services.calling import gate
from ..services.calling.outcomes import Outcome
from ..services.calling.toolbox import Toolbox
from ..services.refusals import NotFound
from . import bridge
from .errors import value_of
from .values import rebuilt

logger = logging.getLogger(__name__)

_tools_of = cache(tools_of)


class Handle:
    def __init__(self, agent_id: int, connection_id: int, name: str, declaration: type) -> None:
        self._name = name
        for tool in _tools_of(declaration):
            setattr(self, tool, _method(agent_id, connection_id, tool, getattr(declaration, tool)))

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<the tools of {self._name}>"


def _method(agent_id: int, connection_id: int, tool: str, declared: Callable[..., Any]) -> Any:
    _, *parameters = signature_of(declared).parameters.values()
    signature = inspect.Signature([p for p in parameters if p.kind is not p.VAR_POSITIONAL])

    def prepare(positional: tuple[Any, ...], keywords: dict[str, Any]) -> bridge.Work[Outcome]:
        arguments = bridge.json_arguments(_by_name(signature, positional, keywords))

        async def call(toolbox: Toolbox) -> Outcome:
            if (resolved := await toolbox.connection(connection_id)) is None:
                raise NotFound("This connection is no longer active, or no longer granted.")
            offer = resolved.offer(tool)
            outcome = await gate.call(toolbox.access, offer, arguments, Call.Via.PYTHON)
            if outcome.call.truncated:
                logger.warning("The result of %s was cut to the size limit", offer.name)
            return outcome

        return call

    def plain(*positional: Any, **keywords: Any) -> Any:
        outcome = bridge.run(agent_id, prepare(positional, keywords))
        return rebuilt(declared, value_of(outcome, agent_id))

    async def awaited(*positional: Any, **keywords: Any) -> Any:
        outcome = await bridge.run_async(agent_id, prepare(positional, keywords))
        return rebuilt(declared, value_of(outcome, agent_id))

    method: Any = awaited if inspect.iscoroutinefunction(declared) else plain
    method.__name__, method.__doc__, method.__signature__ = tool, declared.__doc__, signature
    return method


def _by_name(
    signature: inspect.Signature, positional: tuple[Any, ...], keywords: dict[str, Any]
) -> dict[str, Any]:
    """The gate checks the rest, in the same words as for any other caller."""
    try:
        named = signature.bind_partial(*positional).arguments
    except TypeError as error:
        raise IntegrationError("invalid_arguments", f"The call has {error}.") from None
    if twice := named.keys() & keywords.keys():
        raise IntegrationError("invalid_arguments", f"{min(twice)}: It was given twice.")
    return named | keywords
