"""Extending a lease from a thread, because its holder may wait longer than it lasts."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context

from django.db import Error, connection

logger = logging.getLogger(__name__)


@contextmanager
def beating(
    extend: Callable[[], object], *, every: float, at_most: float = math.inf
) -> Iterator[None]:
    """Until the block ends. Both times are in seconds."""
    done, deadline = threading.Event(), time.monotonic() + at_most

    def beat() -> None:
        while not done.wait(every) and time.monotonic() < deadline:
            try:
                extend()
            except Error as error:
                logger.warning("Could not extend a lease: %s", error)
            connection.close()

    run = copy_context().run  # So that its log lines name the run or the request.
    threading.Thread(target=run, args=[beat], name="heartbeat", daemon=True).start()
    try:
        yield
    finally:
        done.set()
