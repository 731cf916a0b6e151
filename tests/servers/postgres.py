"""A real PostgreSQL on loopback, which asks for a password."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.servers.processes import free_port, missing, running

# The server refuses to run as root.
OWNER = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}


def program(name):
    # Debian keeps the server's programs off the PATH.
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return debian[-1] if debian else Path(shutil.which(name) or missing("postgresql"))


class Postgres:
    """A cluster with the user and database `tidegate`. It runs inside `running()`."""

    def __init__(self, folder, password):
        self.folder = folder
        self.port = free_port()
        self.url = f"postgres://tidegate:{password}@127.0.0.1:{self.port}/tidegate"

    @contextmanager
    def running(self):
        command = [program("postgres"), "-D", self.folder / "data", "-k", self.folder, "-F"]
        command += ["-h", "127.0.0.1", "-p", self.port, "-N", 300]
        log = self.folder / "server.log"
        with running(command, log, self._answers, cwd=self.folder, **OWNER) as self.process:
            try:
                yield self
            finally:
                self.process.send_signal(signal.SIGINT)  # SIGTERM would wait for the clients.

    def _answers(self):
        try:
            with psycopg.connect(self.url, dbname="postgres", autocommit=True) as connection:
                if not connection.execute(
                    "SELECT 1 FROM pg_database WHERE datname = 'tidegate'"
                ).fetchone():
                    connection.execute("CREATE DATABASE tidegate")
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def postgres_cluster(password="throwaway-database-pw"):
    command = [program("initdb"), "-D", "data", "-U", "tidegate", "--pwfile", "password"]
    command += ["-A", "scram-sha-256", "-E", "UTF8", "--locale=C", "--no-sync"]
    # Not under pytest's folder, which the server's user may not enter.
    with tempfile.TemporaryDirectory(prefix="tidegate-postgres-") as name:
        folder = Path(name)
        (folder / "password").write_text(password)
        if OWNER:
            shutil.chown(folder, **OWNER)
            shutil.chown(folder / "password", **OWNER)
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **OWNER)
        assert done.returncode == 0, done.stderr
        yield Postgres(folder, password)


@pytest.fixture
def postgres():
    with postgres_cluster() as cluster, cluster.running():
        yield cluster
