"""Where an integration's code is run, and whatever it raises becomes scrubbed data."""

import asyncio
import contextvars
import inspect
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ..sdk import ErrorKind, IntegrationError, ToolResult
from ..sdk.errors import as_integration_error
from ..sdk.scrubbing import Scrubber
from .plain import shortened, storable

logger = logging.getLogger(__name__)

MAX_LINE_LENGTH = 600
# More than any result has room for, so that an endless generator ends.
_MAX_ITEMS = 50_000

# Started as needed. Each connection has a limit of its own, far below this one.
_threads = ThreadPoolExecutor(8192, "integration")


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
    return shortened(" ".join(storable(scrubber.message(str(text))).split()), MAX_LINE_LENGTH)


async def invoke(
    method: Callable[..., Any],
    arguments: dict[str, Any],
    seconds: float,
    then: Callable[[Any], Any] = lambda value: value,
    on_thread: Callable[[Future[Any]], None] = lambda thread: None,
) -> Any:
    """Run a plain or async method, and `then` on its value, without holding up the loop."""
    try:
        async with asyncio.timeout(seconds):
            if inspect.iscoroutinefunction(method):
                value = method(**arguments)
            else:
                on_thread(thread := _in_thread(method, arguments, then))
                if not _is_async(value := await asyncio.wrap_future(thread)):
                    return value
            if inspect.isasyncgen(value):
                done = [item async for item in value]
            else:
                done = await value
            if _is_small(done):
                return then(done)
            return await asyncio.wrap_future(_in_thread(lambda: done, {}, then))
    except TimeoutError:
        raise IntegrationError(
            "timeout", "The other system did not answer in time. Try again later."
        ) from None
    except (SystemExit, asyncio.CancelledError) as error:
        # A task that the method cancelled itself is its failure, and no order to stop ours.
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise RuntimeError(repr(error)) from error


def _in_thread(
    method: Callable[..., Any], arguments: dict[str, Any], then: Callable[[Any], Any]
) -> Future[Any]:
    def run() -> Any:
        try:
            if _is_async(value := method(**arguments)):
                return value
            return then(list(islice(value, _MAX_ITEMS)) if isinstance(value, Iterator) else value)
        except (SystemExit, StopIteration) as error:
            # Passed to the loop, the first would stop it and the second would never arrive.
            raise RuntimeError(repr(error)) from error

    return _threads.submit(contextvars.copy_context().run, run)


def _is_async(value: Any) -> bool:
    return inspect.isawaitable(value) or inspect.isasyncgen(value)


def _is_small(value: Any) -> bool:
    """Whether it is a little plain data, for which a thread would cost more than the work."""
    room, left = 500, [value]
    while left and room > 0:
        item = left.pop()
        if isinstance(item, ToolResult):
            left += (item.content, item.structured)
        elif isinstance(item, dict | list):
            room -= len(item)
            left += () if room <= 0 else item.values() if isinstance(item, dict) else item
        elif isinstance(item, str):
            room -= len(item) // 1000
        elif not isinstance(item, int | float | None):
            return False
    return room > 0
