"""Starting real servers on loopback, and stopping them by process id."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import pytest


def missing(name):
    """Skip for want of a program, unless this run must have everything."""
    (pytest.fail if os.environ.get("TESTS_MUST_NOT_SKIP") else pytest.skip)(
        f"{name} is not installed"
    )


def require(program):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    return shutil.which(program, path=path) or missing(program)


def free_port():
    """Below those that the system hands out, so that it stays free while a server restarts."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", 12_000 + secrets.randbelow(20_000)))
            return probe.getsockname()[1]


def wait_until(condition, seconds=30, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}"
        time.sleep(0.05)
    return value


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def running(command, log, ready, **options):
    """Run a command, with its output in the file `log`, from when `ready()` is true."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            [str(part) for part in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **options,
        )

    def is_up():
        assert process.poll() is None, f"{command[0]} stopped:\n{log.read_text()}"
        return ready()

    try:
        wait_until(is_up, 60, f"{command[0]} to start")
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
