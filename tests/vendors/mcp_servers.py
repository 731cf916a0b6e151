"""MCP servers on loopback, and what a person does with a connection to one."""

import base64
import os
import secrets
import threading
from contextlib import contextmanager
from json import loads
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import httpx
import uvicorn
from django.test import Client

from tests.servers.node import node_command
from tests.servers.processes import free_port, running, wait_until
from tests.servers.scripted import Reply

OLD = "2025-11-25"


def tool(name, reads=True, schema=None):
    hints = {"annotations": {"readOnlyHint": True}} if reads else {}
    return {"name": name, "description": name, "inputSchema": schema or {"type": "object"}} | hints


def text(said):
    return {"type": "text", "text": said}


class ScriptedMcp:
    """A 2025 server with sessions. `answers` maps a method to a result, Reply or function."""

    def __init__(self, server, path="/mcp"):
        self.server, self.url = server, server.url + path
        self.sessions, self.methods = set(), []
        self.refusal = lambda seen: None
        self.tools = [tool("search"), tool("add", reads=False)]
        self.answers = {
            "tools/list": lambda params: {"tools": self.tools},
            "tools/call": lambda params: {"content": [text(f"{params['name']} ran")]},
        }
        server.routes[path] = self._serve

    def _serve(self, seen):
        if refusal := self.refusal(seen):
            return refusal
        session = seen.headers.get("mcp-session-id")
        if seen.method == "DELETE":
            self.sessions.discard(session)
        if seen.method != "POST":
            return Reply(status=204 if seen.method == "DELETE" else 405)
        message, headers = loads(seen.body), {}
        if message["method"] == "initialize":
            self.sessions.add(session := secrets.token_hex(8))
            headers["Mcp-Session-Id"] = session
        if session not in self.sessions:
            return Reply(b"No such session", 404 if session else 400)
        self.methods.append(message["method"])
        if "id" not in message:
            return Reply(status=202)
        about = {"name": "Scripted", "version": "1.0"}
        greeting = {"protocolVersion": OLD, "capabilities": {"tools": {}}, "serverInfo": about}
        answer = self.answers.get(message["method"], greeting)
        answer = answer(message.get("params", {})) if callable(answer) else answer
        if isinstance(answer, Reply):
            return answer
        part = answer if "error" in answer else {"result": answer}
        return Reply({"jsonrpc": "2.0", "id": message["id"]} | part, headers=headers)


class ScriptedIssuer:
    """An authorization server with single-use refresh tokens, which guards a ScriptedMcp."""

    def __init__(self, server, mcp):
        self.url, self.server, self.mcp = server.url, server, mcp
        self.metadata = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "registration_endpoint": f"{self.url}/register",
            "revocation_endpoint": f"{self.url}/revoke",
            "code_challenge_methods_supported": ["S256"],
        }
        self.resource = {
            "resource": mcp.url,
            "authorization_servers": [self.url],
            "scopes_supported": ["read", "write", "admin"],
        }
        self.client = ("registered-client", "registered-canary-secret")
        self.method, self.lifetime, self.outage = "basic", 3600, None
        self.access, self.refresh, self.issued, self.asked, self.forms = set(), set(), [], [], []
        mcp.refusal = self._check
        mcp.server.routes["/.well-known/oauth-protected-resource/mcp"] = lambda _: self.resource
        server.routes |= {
            "/.well-known/oauth-authorization-server": lambda _: self.metadata,
            "/register": lambda _: {"client_id": self.client[0], "client_secret": self.client[1]},
            "/authorize": self._authorize,
            "/token": self._token,
            "/revoke": Reply(),
        }

    @property
    def refreshes(self):
        return sum(form["grant_type"] == "refresh_token" for form in self.forms)

    def _check(self, seen):
        if seen.headers.get("authorization", "").removeprefix("Bearer ") not in self.access:
            return Reply(status=401, headers={"WWW-Authenticate": "Bearer"})
        return None

    def _authorize(self, seen):
        self.asked.append(seen.query)
        answer = urlencode({"code": "one-time-code", "state": seen.query["state"]})
        return Reply(status=302, headers={"Location": f"{seen.query['redirect_uri']}?{answer}"})

    def _token(self, seen):
        self.forms.append(form := dict(parse_qsl(seen.body.decode())))
        if self.outage:
            return self.outage
        basic = base64.b64decode(seen.headers.get("authorization", "").removeprefix("Basic "))
        given = {
            "basic": tuple(map(unquote, basic.decode().split(":"))),
            "post": (form.get("client_id"), form.get("client_secret")),
            "none": (form.get("client_id"), form.get("client_secret", basic.decode())),
        }
        if given[self.method] != self.client:
            return Reply({"error": "invalid_client"}, 401)
        if form["grant_type"] == "refresh_token":
            if form["refresh_token"] not in self.refresh:
                said = f"{form['refresh_token']} of {self.client[1]} is spent"
                return Reply({"error": "invalid_grant", "error_description": said}, 400)
            self.refresh.remove(form["refresh_token"])
        access, refresh = secrets.token_hex(12), secrets.token_hex(12)
        self.access.add(access)
        self.refresh.add(refresh)
        self.issued += [access, refresh]
        return {"access_token": access, "refresh_token": refresh, "expires_in": self.lifetime}


@contextmanager
def sdk_server(app, port):
    """An application of the official Python SDK."""
    options = {"log_config": None, "timeout_graceful_shutdown": 0.2}
    server = uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=port, **options))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        wait_until(lambda: server.started)
        yield server
    finally:
        server.should_exit = True
        thread.join(20)


@contextmanager
def server_everything(transport, folder, port=None):
    """Gives its address. Its environment is bare, because one of its tools returns that."""
    port, log = port or free_port(), folder / f"{secrets.token_hex(4)}.log"
    command = node_command("@modelcontextprotocol/server-everything", transport)
    env = {"PORT": str(port), "PATH": os.defpath}
    with running(command, log, lambda: f"on port {port}" in log.read_text(), env=env):
        yield f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"


def add(space, url, name="Remote", **config):
    return space.connect("mcp_server", name, url=url, **config)


def read(space, connection):
    return space.api.get(f"connections/{connection['id']}/").json()


def relist(space, connection):
    return space.api.post(f"connections/{connection['id']}/tools/").json()


def call(space, agent, name, **arguments):
    return space.call(agent, f"tools/{name}/", **arguments)


def start_sign_in(space, connection):
    return space.api.post(f"connections/{connection['id']}/oauth/start/")


def sign_in(space, connection, verify=True):
    """Press Connect and agree. Gives the callback's page, or the refusal to start."""
    started = start_sign_in(space, connection)
    if started.is_error:
        return started
    agreed = httpx.get(started.json()["url"], trust_env=False, verify=verify)
    browser, back = Client(), urlsplit(agreed.headers["location"])
    browser.force_login(space.user)
    return browser.get(f"{back.path}?{back.query}")
