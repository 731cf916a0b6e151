"""A real Tidegate, started and driven through its command."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.servers import shared
from tests.servers.processes import free_port, running

EXECUTABLE = Path(sys.executable).with_name("tidegate")
# One process and a quick hash, where `createsuperuser` and `create-key` take several seconds.
_MAKE_ADMIN = """
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.contrib.auth.models import User
from django.core.management import call_command

password = PBKDF2PasswordHasher().encode({password!r}, "a-salt-of-the-usual-length", iterations=1)
defaults = dict(password=password, is_superuser=True)
User.objects.get_or_create(username={name!r}, defaults=defaults)
call_command("create-key", "--user", {name!r})
"""


class Tidegate:
    """An installation in `folder`, which may be started any number of times."""

    username = "admin"
    password = "throwaway-admin-pw"

    def __init__(self, folder, env=None, cwd=None, executable=EXECUTABLE):
        folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = folder / "data"
        self.log = folder / "serve.log"
        self.cwd = cwd or folder
        self.executable = executable
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("TIDEGATE_", "DJANGO_", "CELERY_"))
        }
        own = {"TIDEGATE_DATA_DIR": str(self.data_dir)} | (env or {})
        self.env = inherited | shared.variables_for(own["TIDEGATE_DATA_DIR"]) | own
        self.process = None
        self._key = None
        self._log_start = 0

    @contextmanager
    def serving(self, *arguments):
        self._log_start = len(self.log.read_text()) if self.log.exists() else 0
        command = [self.executable, "serve", "--port", self.port, *arguments]
        with running(
            command, self.log, lambda: "is running at" in self.output, env=self.env, cwd=self.cwd
        ) as self.process:
            yield self

    @property
    def output(self):
        """What the latest start has printed."""
        return self.log.read_text()[self._log_start :]

    @property
    def setup_link(self):
        found = re.search(r"http\S+/setup/\S+", self.output)
        return found and found[0]

    def run(self, *arguments, input="", env=None):
        """Another command, to its end. Gives `returncode`, `stdout` and `stderr`."""
        return subprocess.run(
            [self.executable, *map(str, arguments)],
            input=input,
            env=self.env | (env or {}),
            cwd=self.cwd,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def admin_key(self):
        """The first call creates the superuser `username`, unless it exists, which ends set-up."""
        if self._key is None:
            code = _MAKE_ADMIN.format(name=self.username, password=self.password)
            created = self.run("shell", "--no-imports", "--command", code)
            assert created.returncode == 0, created.stderr
            self._key = created.stdout.strip()
        return self._key

    def client(self, key=None):
        """An httpx client whose base is /api/v1/, with a superuser's key unless given another."""
        return httpx.Client(
            base_url=f"{self.url}/api/v1/",
            headers={"Authorization": f"Bearer {key or self.admin_key()}"},
            trust_env=False,
            timeout=60,
        )


def running_tidegate(folder, *arguments, env=None, cwd=None, executable=EXECUTABLE):
    """A context manager: `serve` on a free port, with its data and log in `folder`."""
    return Tidegate(folder, env, cwd, executable).serving(*arguments)


@pytest.fixture
def tidegate(tmp_path):
    with running_tidegate(tmp_path / "tidegate") as server:
        yield server
