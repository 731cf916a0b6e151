"""A request holds one of Django's threads while it waits for another system, so only some may."""

import logging
import threading
import time
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any

from .. import logs
from . import loop
from .refusals import Busy

logger = logging.getLogger(__name__)

# Half of Django's threads. The others must stay free for pages.
SEATS = 8
SECONDS = 10
CROWDED_SECONDS = 1

_seats = threading.Semaphore(SEATS)
_last_taken_at = 0.0


@contextmanager
def waiting() -> Iterator[None]:
    """Around work whose result the request needs. It is refused before anything is sent."""
    # There is a queue only while it moves. Behind systems that hang, it would take every thread.
    with _seat(within=_last_taken_at + CROWDED_SECONDS - time.monotonic()) as may_wait:
        if not may_wait:
            raise Busy(
                f"{SEATS} other requests are waiting for slow systems, so nothing was sent. "
                "Try again in a moment.",
                retry_after=SECONDS,
            )
        yield


def wait_briefly(work: Future[Any], seconds: float) -> None:
    """For work that goes on without the request."""
    with _seat(within=0) as may_wait:
        wait([work], seconds if may_wait else CROWDED_SECONDS)


def send(write: Coroutine[Any, Any, object]) -> None:
    """It may still be under way afterwards. Its entry in the database says what became of it."""
    wait_briefly(loop.submit(_logged(write)), SECONDS)


@contextmanager
def _seat(within: float) -> Iterator[bool]:
    global _last_taken_at
    if not logs.request_id.get():
        yield True  # A command has threads of its own.
    elif not _seats.acquire(timeout=max(within, 0)):
        yield False
    else:
        _last_taken_at = time.monotonic()
        try:
            yield True
        finally:
            _seats.release()


async def _logged(write: Coroutine[Any, Any, object]) -> None:
    try:
        await loop.in_background(write)
    except Exception:
        logger.exception("The outcome of a write could not be stored")
