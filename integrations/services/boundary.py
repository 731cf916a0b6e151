"""Where an integration's code is run, and whatever it raises becomes scrubbed data."""

import asyncio
import contextvars
import inspect
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from ..sdk import ErrorKind, IntegrationError
from ..sdk.errors import as_integration_error
from ..sdk.scrubbing import Scrubber
from .plain import storable

logger = logging.getLogger(__name__)

MAX_LINE_LENGTH = 600

# Plain methods spend their time waiting for other systems, so there are many threads.
_threads = ThreadPoolExecutor(512, "integration")


@dataclass(frozen=True)
class Failure:
    kind: ErrorKind
    message: str


def failure_of(error: BaseException, scrubber: Scrubber) -> Failure:
    known = as_integration_error(error)
    if known.kind == "internal":
        logger.error("An integration failed unexpectedly", exc_info=error)
    return Failure(known.kind, one_line(known.message, scrubber))


def one_line(text: object, scrubber: Scrubber) -> str:
    # Scrubbed before it is cut, or the start of a secret could be left.
    line = " ".join(storable(scrubber.message(str(text))).split())
    return line if len(line) <= MAX_LINE_LENGTH else line[: MAX_LINE_LENGTH - 1] + "…"


async def invoke(method: Callable[..., Any], arguments: dict[str, Any], seconds: float) -> Any:
    """Run a plain or async method without blocking the loop."""
    try:
        async with asyncio.timeout(seconds):
            if inspect.iscoroutinefunction(method):
                return await method(**arguments)
            value = await asyncio.get_running_loop().run_in_executor(
                _threads, contextvars.copy_context().run, _run_plain, method, arguments
            )
            if inspect.isasyncgen(value):
                return [item async for item in value]
            return await value if inspect.isawaitable(value) else value
    except TimeoutError:
        raise IntegrationError(
            "timeout", "The other system did not answer in time. Try again later."
        ) from None


def _run_plain(method: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    try:
        value = method(**arguments)
        return list(value) if isinstance(value, Iterator) else value
    except (SystemExit, StopIteration) as error:
        # Passed to the loop, the first would stop it and the second would never arrive.
        raise RuntimeError(repr(error)) from error
