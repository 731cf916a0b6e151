"""The limit on a connection's calls under way, so that one hung system cannot starve the rest."""

import asyncio
from concurrent.futures import Future
from typing import Any

from ...models import Connection
from ...sdk import NotSentError

WAIT_SECONDS = 10

# By connection and limit, so that a changed limit holds at once.
_semaphores: dict[tuple[int | None, int], asyncio.Semaphore] = {}


class Slot:
    """Held during one call. Each process counts for itself, since its threads are at stake."""

    def __init__(self, connection: Connection) -> None:
        self._limit = connection.max_calls
        if (key := (connection.pk, self._limit)) not in _semaphores:
            _semaphores[key] = asyncio.Semaphore(self._limit)
        self._free = _semaphores[key]
        self._thread: Future[Any] | None = None

    async def __aenter__(self) -> Slot:
        if not self._free.locked():
            await self._free.acquire()
            return self
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                await self._free.acquire()
        except TimeoutError:
            raise NotSentError(
                "rate_limited",
                f"The connection is at its limit of {self._limit} calls at once, and its system "
                "is slow to answer them. Nothing was sent. Try again later.",
            ) from None
        return self

    def keep_for(self, thread: Future[Any]) -> None:
        """A thread cannot be stopped, so its slot stays taken after its call has timed out."""
        self._thread = thread

    async def __aexit__(self, *_: object) -> None:
        if self._thread is None or self._thread.done():
            self._free.release()
        else:
            loop = asyncio.get_running_loop()
            self._thread.add_done_callback(lambda _: loop.call_soon_threadsafe(self._free.release))
