"""A real Gitea on SQLite, with single-use refresh tokens."""

import base64
import html
import itertools
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx
import pytest

from tests.servers.processes import answers, free_port, missing, require, running, wait_until
from tests.servers.scripted import Reply, scripted_server

# Where .ci/run installs it.
INSTALLED = Path(__file__).resolve().parents[2] / "build" / "gitea" / "bin"

CONFIGURATION = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[oauth2]
INVALIDATE_REFRESH_TOKENS = true
[api]
; Short pages, so that a few items need several.
MAX_RESPONSE_ITEMS = 5
DEFAULT_GIT_TREES_PER_PAGE = 10
DEFAULT_MAX_BLOB_SIZE = 100000
"""


class Gitea:
    username = "maintainer"
    password = "throwaway-gitea-pw"

    def __init__(self, url, token):
        self.url, self.token = url, token
        self.api = httpx.Client(
            base_url=f"{url}/api/v1/",
            headers={"Authorization": f"token {token}"},
            event_hooks={"response": [httpx.Response.raise_for_status]},
            trust_env=False,
            timeout=60,
        )
        self._numbers = itertools.count(1)

    def repository(self, **options):
        """A new one: private, with a README, unless the options say otherwise."""
        name = f"handbook-{next(self._numbers)}"
        defaults = {"name": name, "private": True, "auto_init": True, "default_branch": "main"}
        self.api.post("user/repos", json=defaults | options)
        return Repository(self, f"{self.username}/{name}")

    def token_with(self, *scopes):
        body = {"name": f"token-{next(self._numbers)}", "scopes": scopes}
        path, auth = f"users/{self.username}/tokens", (self.username, self.password)
        return self.api.post(path, json=body, auth=auth).json()["sha1"]

    def application(self, callback):
        """The `client_id` and `client_secret` of a new OAuth application."""
        name = f"Tidegate {next(self._numbers)}"
        body = {"name": name, "redirect_uris": [callback], "confidential_client": True}
        made = self.api.post("user/applications/oauth2", json=body).json()
        return {name: made[name] for name in ("client_id", "client_secret")}

    def consent(self, authorize_url):
        """Sign in and agree, as a browser would. Gives the address that Gitea sends it back to."""
        with httpx.Client(base_url=self.url, trust_env=False, timeout=60) as browser:
            login = {"user_name": self.username, "password": self.password}
            browser.post("/user/login", data=_hidden(browser.get("/user/login")) | login)
            reply = browser.get(authorize_url)
            if not reply.is_redirect:
                reply = browser.post(
                    "/login/oauth/grant", data=_hidden(reply) | {"granted": "true"}
                )
            return reply.headers["location"]


class Repository:
    def __init__(self, gitea, name):
        self.name, self.url = name, f"{gitea.url}/{name}"
        self.settings = {"url": gitea.url, "repository": name, "token": gitea.token}
        self._api = gitea.api

    def ask(self, method, path="", **body):
        def attempt():
            try:
                return [self._api.request(method, f"repos/{self.name}{path}", json=body or None)]
            except httpx.HTTPStatusError as error:
                # Gitea records a new branch in the background, and answers 500 about it until then.
                if error.response.status_code != 500:
                    raise
                return None

        [reply] = wait_until(attempt, what=f"Gitea to accept {method} {path}")
        return reply.json() if reply.content else None

    def open_issue(self, title, body=""):
        return self.ask("POST", "/issues", title=title, body=body)["number"]

    def comment(self, number, body):
        return self.ask("POST", f"/issues/{number}/comments", body=body)["id"]

    def open_pull_request(self, title):
        self.commit({"proposal.md": title}, new_branch="proposal")
        return self.ask("POST", "/pulls", title=title, head="proposal", base="main")["number"]

    def commit(self, files, **options):
        """`files` gives each path its new content, or None to delete it."""
        changes = []
        for path, content in files.items():
            change = {"path": path, "operation": "delete"}
            if content is not None:
                data = content.encode() if isinstance(content, str) else content
                change |= {"operation": "upload", "content": base64.b64encode(data).decode()}
            changes.append(change)
        self.ask("POST", "/contents", files=changes, **options)


def _hidden(page):
    inputs = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page.text)
    return {name: html.unescape(value) for name, value in inputs}


@pytest.fixture(scope="session")
def gitea():
    program = shutil.which("gitea") or shutil.which("gitea", path=INSTALLED) or missing("gitea")
    require("git")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    # Not pytest's folder, which only its owner can enter.
    with tempfile.TemporaryDirectory(prefix="gitea-") as name:
        folder = Path(name)
        (folder / "app.ini").write_text(CONFIGURATION.format(folder=folder, port=port))
        options = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": name}}
        account = pwd.getpwuid(os.getuid())
        if account.pw_uid == 0:  # Gitea refuses to run as root.
            account = pwd.getpwnam("nobody")
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for path in (folder, folder / "app.ini"):
                os.chown(path, account.pw_uid, account.pw_gid)
            if not all(parent.stat().st_mode & 0o001 for parent in Path(program).parents):
                program = shutil.copy(program, folder)
        options["env"]["USER"] = account.pw_name
        command = [program, "--config", folder / "app.ini"]

        def run(*arguments):
            done = subprocess.run([*command, *arguments], capture_output=True, text=True, **options)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout.strip()

        user = ("--username", Gitea.username)
        run("migrate")
        run(
            *("admin", "user", "create", *user, "--password", Gitea.password, "--admin"),
            *("--email", "maintainer@example.invalid", "--must-change-password=false"),
        )
        token = run("admin", "user", "generate-access-token", *user, "--scopes", "all", "--raw")
        log = folder / "gitea.log"
        with running([*command, "web"], log, lambda: answers(f"{url}/api/healthz"), **options):
            server = Gitea(url, token)
            yield server
            server.api.close()


@pytest.fixture
def repository(gitea):
    return gitea.repository()


class _Relayed(dict):
    def __init__(self, forward):
        self._forward = forward

    def get(self, path, default=None):
        return super().get(path, self._forward)


@pytest.fixture
def gitea_relay(gitea):
    """A proxy before Gitea. It has `seen`, and `routes` for the replies that a test replaces."""

    def forward(seen):
        kept = ("authorization", "content-type", "accept")
        reply = client.request(
            seen.method,
            gitea.url + seen.path,
            params=seen.query,
            content=seen.body,
            headers={name: seen.headers[name] for name in kept if name in seen.headers},
        )
        passed = [name for name in ("content-type", "link", "location") if name in reply.headers]
        return Reply(reply.content, reply.status_code, {n: reply.headers[n] for n in passed})

    with httpx.Client(trust_env=False, timeout=60) as client, scripted_server() as relay:
        relay.routes, relay.forward = _Relayed(forward), forward
        yield relay
