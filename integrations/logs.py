"""Keeps the secrets of open connections out of the log, whoever writes the line."""

import logging
import threading
from weakref import WeakSet

from .sdk.scrubbing import Scrubber

_scrubbers: WeakSet[Scrubber] = WeakSet()
_lock = threading.Lock()


def hide_from_logs(scrubber: Scrubber) -> None:
    with _lock:
        _scrubbers.add(scrubber)


class ScrubbingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = super().format(record)
        with _lock:
            scrubbers = list(_scrubbers)
        for scrubber in scrubbers:
            line = scrubber.message(line)
        # Indented, so that outside text cannot pass for a line of its own.
        return "\n  ".join(line.splitlines())
