"""Times one OpenAPI tool through `tidegate serve`, beside FastMCP, with 32 callers on loopback.

Tidegate runs with its defaults, so keys, grants, validation, redaction and audit are on.
"""

import asyncio
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import uvloop

HERE = Path(__file__).resolve().parent
sys.path[0] = str(HERE.parent)

from tests.servers.processes import answers, free_port, running  # noqa: E402
from tests.servers.tidegate import running_tidegate  # noqa: E402

PEER = "fastmcp==4.2.12"
PEER_ENVIRONMENT = HERE.parent / "build" / "fastmcp"
CALLERS, CALLS, ROUNDS = 32, 1920, 5
REVISION = "2026-07-28"


def mcp_request(url, name, headers):
    meta = {
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientInfo": {"name": "benchmark", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": name, "arguments": {"id": 7}, "_meta": meta}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    own = {"MCP-Protocol-Version": REVISION, "Mcp-Method": "tools/call", "Mcp-Name": name}
    return url, body, headers | own | {"Accept": "application/json, text/event-stream"}


async def one_round(url, body, headers):
    """Calls per second, and the 99th percentile in milliseconds."""
    data, waits = json.dumps(body).encode(), []

    async def caller(session):
        for _ in range(CALLS // CALLERS):
            started = time.perf_counter()
            async with session.post(url, data=data) as response:
                reply = await response.read()
            waits.append(time.perf_counter() - started)
            assert response.status == 200 and b'"name":"Anchor"' in reply, reply

    async with aiohttp.ClientSession(headers=headers | {"Content-Type": "application/json"}) as s:
        started = time.perf_counter()
        await asyncio.gather(*(caller(s) for _ in range(CALLERS)))
        return CALLS / (time.perf_counter() - started), statistics.quantiles(waits, n=100)[
            98
        ] * 1000


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_peer(stack, folder, upstream):
    python, port = PEER_ENVIRONMENT / "bin" / "python", free_port()
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", PEER_ENVIRONMENT], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", PEER, "uvloop", "httptools"], check=True)
    command = [python, HERE / "fastmcp_peer.py", port, upstream]
    quiet = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_LOG_LEVEL": "WARNING"}
    stack.enter_context(
        running(command, folder / "peer.log", lambda: is_listening(port), env=quiet)
    )
    return f"http://127.0.0.1:{port}/mcp"


def start_tidegate(stack, folder, upstream):
    server = stack.enter_context(running_tidegate(folder / "tidegate"))
    api = server.client()
    api.post("data-sets/", json={"name": "Shop"})
    config = {
        "spec_url": f"{upstream}/openapi.json",
        "auth": "bearer",
        "token": "a-token-to-redact",
    }
    connection = {"integration": "openapi", "name": "Items", "config": config}
    api.post("data-sets/shop/connections/", json=connection).raise_for_status()
    key = api.post("data-sets/shop/agents/", json={"name": "A", "access": "all"}).json()["key"]
    return server.url, {"Authorization": f"Bearer {key}"}


def main():
    with ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        upstream = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", "uvicorn", "instant_api:app", "--port", port]
        command += ["--app-dir", HERE, "--lifespan", "off", "--log-level", "warning"]
        stack.enter_context(
            running(command, folder / "api.log", lambda: answers(f"{upstream}/items/7"))
        )
        peer, (ours, key) = (
            start_peer(stack, folder, upstream),
            start_tidegate(stack, folder, upstream),
        )
        work = {
            "FastMCP": mcp_request(peer, "get_item", {}),
            "Tidegate, REST": (
                f"{ours}/api/v1/data-sets/shop/tools/items_get_item/",
                {"id": 7},
                key,
            ),
            "Tidegate, MCP": mcp_request(f"{ours}/mcp/shop", "items_get_item", key),
        }
        rounds = [
            {name: uvloop.run(one_round(*request)) for name, request in work.items()}
            for _ in range(ROUNDS + 1)
        ][1:]  # The first only warms up.
    rates = {name: statistics.median(each[name][0] for each in rounds) for name in work}
    for name, rate in rates.items():
        p99 = statistics.median(each[name][1] for each in rounds)
        print(f"{name:<16}{rate:>7.0f} calls/s{rate / rates['FastMCP']:>6.1f} x   p99 {p99:.0f} ms")


if __name__ == "__main__":
    main()
