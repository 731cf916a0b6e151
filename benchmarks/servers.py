"""Starting the upstream, Tidegate and its peers on loopback. Each is a context manager."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.servers.processes import free_port, running, wait_until
from tests.servers.tidegate import Tidegate, running_tidegate

from .instant_api import TOOL
from .load import MODERN, Request, mcp_call

HERE = Path(__file__).resolve().parent
PEERS = {
    "fastmcp": ["fastmcp==4.2.12", "uvloop", "httptools"],
    "drf": ["django==6.1.*", "djangorestframework==3.18.*", "gunicorn", "httpx", "cryptography"],
    "contextforge": ["mcp-contextforge-gateway==1.1.0"],
    "dlt": ["dlt[postgres]==1.34.0"],
}
# The newest that each allows.
OLDER_PYTHON = {"contextforge": "python3.13", "dlt": "python3.14"}
CONTEXTFORGE_SECRETS = [
    *("JWT_SECRET_KEY", "AUTH_ENCRYPTION_SECRET"),
    *("BASIC_AUTH_PASSWORD", "PLATFORM_ADMIN_PASSWORD", "DEFAULT_USER_PASSWORD"),
]


@dataclass
class Shop:
    """A data set with an OpenAPI connection, an MCP server and a plug-in, and an agent's key."""

    server: Tidegate
    headers: dict

    def rest(self, route, body=None, **options):
        url = f"{self.server.url}/api/v1/data-sets/shop/{route}"
        return Request(url, body, self.headers, **options)

    def mcp(self, tool, arguments, revision=MODERN):
        return mcp_call(f"{self.server.url}/mcp/shop", tool, arguments, self.headers, revision)


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="tidegate-benchmark-") as folder:
        yield Path(folder)


@contextmanager
def listening(command, port, **options):
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with scratch() as folder, running(command, folder / "log", is_listening, **options):
        yield f"http://127.0.0.1:{port}"


def upstream():
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "instant_api:app", "--port", port]
    command += ["--app-dir", HERE, "--lifespan", "off", "--log-level", "warning"]
    return listening(command, port)


@contextmanager
def tidegate(upstream, *arguments, env=None):
    plugin = {"PYTHONPATH": str(HERE.parent)}
    plugin["TIDEGATE_INTEGRATION_PLUGINS"] = "benchmarks.stock_plugin.Store"
    token = "a-token-to-redact"
    connections = {
        "openapi": ("Items", {"spec_url": f"{upstream}/openapi.json", "auth": "bearer"}),
        "store": ("Store", {"base_url": upstream}),
    }
    with (
        scratch() as folder,
        running_tidegate(folder, *arguments, env=plugin | (env or {})) as server,
        server.client() as api,
    ):

        def post(route, **body):
            return api.post(f"data-sets/{route}", json=body).raise_for_status().json()

        post("", name="Shop")
        for integration, (name, config) in connections.items():
            config["token"] = token
            post("shop/connections/", integration=integration, name=name, config=config)
        config = {"url": f"{upstream}/mcp", "headers": {"Authorization": f"Bearer {token}"}}
        post("shop/connections/", integration="mcp_server", name="Remote", config=config)
        key = post("shop/agents/", name="Shopper", access="all")["key"]
        wanted, listing = {"items_get_item", "remote_get_item"}, "data-sets/shop/tools/"
        wait_until(lambda: wanted <= {t["name"] for t in api.get(listing).json()["results"]}, 120)
        yield Shop(server, {"Authorization": f"Bearer {key}"})


def peer_program(peer, program="python"):
    """Installs the peer into an environment of its own, the first time."""
    folder = HERE.parent / "build" / peer
    if not (folder / "installed").exists():
        python = OLDER_PYTHON.get(peer, sys.executable)
        subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
        pip = [folder / "bin" / "pip", "--disable-pip-version-check", "install", "--quiet"]
        subprocess.run([*pip, *PEERS[peer]], check=True)
        (folder / "installed").touch()
    return folder / "bin" / program


def fastmcp(kind, upstream):
    port = free_port()
    command = [peer_program("fastmcp"), HERE / "peers" / "fastmcp_server.py", kind, port, upstream]
    quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_LOG_LEVEL": "WARNING"}
    return listening(command, port, env=quiet)


@contextmanager
def stock_drf(upstream):
    """Under gunicorn's threads, which serve DRF faster than ASGI does."""
    with scratch() as folder:
        options = {"cwd": HERE / "peers"}
        options["env"] = os.environ | {"DATABASE": f"{folder}/db", "UPSTREAM": upstream}
        subprocess.run([peer_program("drf"), "stock_drf.py"], check=True, **options)
        port = free_port()
        command = [peer_program("drf", "gunicorn"), "stock_drf", "--threads", 4]
        with listening([*command, "--bind", f"127.0.0.1:{port}"], port, **options) as url:
            yield url


@contextmanager
def contextforge(upstream):
    """With authentication on and its rate limit off. Gives its address and a caller's headers."""
    secret = secrets.token_urlsafe(48)
    env = {name: f"{name}-{secret}" for name in CONTEXTFORGE_SECRETS} | {
        "RATE_LIMITING_ENABLED": "false",
        "TOOL_RATE_LIMIT": "1000000",
        "TOOL_CONCURRENT_LIMIT": "1000",
        "SSRF_ALLOW_LOCALHOST": "true",
        "MCPGATEWAY_CATALOG_ENABLED": "false",  # It would check on public servers.
    }
    python, port = peer_program("contextforge"), free_port()
    command = [python, "-m", "uvicorn", "mcpgateway.main:app", "--port", port, "--no-access-log"]
    with scratch() as folder, listening(command, port, env=env, cwd=folder) as url:
        sign = [python, "-m", "mcpgateway.utils.create_jwt_token", "-e", "60", "--admin"]
        token = subprocess.check_output([*sign, "-u", "admin@example.com"], env=env, cwd=folder)
        headers = {"Authorization": f"Bearer {token.decode().split()[-1]}"}
        tool = {"name": "get-item", "url": f"{upstream}/items/{{id}}", "request_type": "GET"}
        tool |= {"integration_type": "REST", "input_schema": TOOL["inputSchema"]}
        with httpx.Client(headers=headers, trust_env=False, timeout=60) as client:
            client.post(f"{url}/tools", json={"tool": tool}).raise_for_status()
        yield url, headers
