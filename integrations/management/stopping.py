"""Ending a command that runs until it is told to stop."""

import os
import signal
import sys
import threading
from typing import NoReturn


def stop_request() -> threading.Event:
    """From now on, Ctrl-C and SIGTERM only set this event. Poll it: a wait could deadlock."""
    requested = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: requested.set())
    return requested


def exit_now(status: int) -> NoReturn:
    """A normal exit would wait for every pool thread, even one stuck on a silent server."""
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)
