"""From an agent's thread or loop to the gate's loop, and back with only IntegrationError."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import Context
from typing import Any

from pydantic import SecretStr
from pydantic_core import PydanticSerializationError, to_json

from ..sdk import IntegrationError
from ..services import bodies, loop
from ..services.calling import toolboxes
from ..services.calling.toolbox import Toolbox
from ..services.refusals import Refusal

logger = logging.getLogger(__name__)

type Work[Result] = Callable[[Toolbox], Awaitable[Result]]


def run[Result](agent_id: int, work: Work[Result]) -> Result:
    # The context is empty because LangChain keeps its callbacks there. They would otherwise
    # see what a provider's own LangChain tool returns, before it is scrubbed.
    return Context().run(loop.run, _with_toolbox(agent_id, work))


async def run_async[Result](agent_id: int, work: Work[Result]) -> Result:
    started = Context().run(loop.submit, _with_toolbox(agent_id, work))
    return await asyncio.wrap_future(started)


def json_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """As they would arrive over HTTP, and within the same limits."""
    try:
        revealed = {
            name: value.get_secret_value() if isinstance(value, SecretStr) else value
            for name, value in arguments.items()
        }
        body = to_json(revealed, by_alias=True, round_trip=True)
    except PydanticSerializationError as error:
        raise IntegrationError("invalid_arguments", f"An argument is not data: {error}") from None
    with _as_integration_error():
        return bodies.parse_object(body)


async def _with_toolbox[Result](agent_id: int, work: Work[Result]) -> Result:
    with _as_integration_error():
        # Asked for each time, so that a revocation holds from the next call.
        return await work(await toolboxes.for_agent(agent_id))


@contextmanager
def _as_integration_error() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise IntegrationError(refusal.kind, refusal.detail) from None
    except Exception:
        logger.exception("A call from an agent in this process could not be handled")
        raise IntegrationError(
            "internal", "Something went wrong in Tidegate. Its log says what."
        ) from None
