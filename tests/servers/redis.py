"""A real Redis on loopback, which keeps every write in a file under `folder`."""

import socket
from contextlib import contextmanager

import pytest

from tests.servers.processes import free_port, require, running


class Redis:
    """It runs inside `running()`, as `process`."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    @contextmanager
    def running(self, options=("--appendonly", "yes")):
        command = [require("redis-server"), *options, "--bind", "127.0.0.1", "--port", self.port]
        log = self.folder / "server.log"
        with running(command, log, self._listens, cwd=self.folder) as self.process:
            yield self

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path / "redis").running() as server:
        yield server
