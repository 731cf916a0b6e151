"""The processes that `serve` starts beside itself, and how each learns that it must stop."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Sequence

logger = logging.getLogger(__name__)

STOP_SECONDS = 8
# A child that keeps dying this young will not be mended by another start.
SHORT_LIFE_SECONDS = 30
MAX_SHORT_LIVES = 3


class Child:
    """Another `tidegate` command. Its standard input is a pipe that closes when we end."""

    def __init__(self, name: str, *arguments: str, pass_fds: Sequence[int] = ()) -> None:
        self.name = name
        self._command = [sys.executable, sys.argv[0], *arguments, "--child"]
        self._pass_fds = pass_fds
        self._short_lives = 0
        self._start()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        # In its own session, so that Ctrl-C reaches only the parent, which passes it on.
        self._process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, pass_fds=self._pass_fds, start_new_session=True
        )

    def keep_running(self) -> bool:
        """Start it again if it has died. False once that is hopeless."""
        status = self._process.poll()
        if status is None:
            return True
        self.wait()
        was_short = time.monotonic() - self._started_at < SHORT_LIFE_SECONDS
        self._short_lives = self._short_lives + 1 if was_short else 0
        if self._short_lives >= MAX_SHORT_LIVES:
            return False
        logger.error("The %s ended with status %s. Starting it again.", self.name, status)
        self._start()
        return True

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def wait(self) -> None:
        with self._process:
            try:
                self._process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                logger.error("The %s did not stop when asked, and was killed.", self.name)
                self._process.kill()


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--child", action="store_true", help=SUPPRESS)


def stop_with_parent() -> None:
    """For a child. The pipe closes even when the parent is killed and can tell no one."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, name="parent", daemon=True).start()
