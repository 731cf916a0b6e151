"""How long a request waits for the write that it has sent, since it holds a thread meanwhile."""

import logging
import threading
from collections.abc import Coroutine
from concurrent.futures import wait
from typing import Any

from .. import loop

logger = logging.getLogger(__name__)

SECONDS = 10
# Half of Django's threads may wait that long. The others must stay free for pages.
_patient = threading.Semaphore(8)
CROWDED_SECONDS = 1


def send(write: Coroutine[Any, Any, object]) -> None:
    """It may still be under way afterwards. Its entry in the database says what became of it."""
    sending = loop.submit(_logged(write))
    is_patient = _patient.acquire(blocking=False)
    try:
        wait([sending], SECONDS if is_patient else CROWDED_SECONDS)
    finally:
        if is_patient:
            _patient.release()


async def _logged(write: Coroutine[Any, Any, object]) -> None:
    try:
        await loop.in_background(write)
    except Exception:
        logger.exception("The outcome of a write could not be stored")
