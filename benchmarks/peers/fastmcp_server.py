"""FastMCP at its best: stateless, JSON responses, one reused client, uvloop. No auth, no audit.

Usage: fastmcp_server.py openapi|proxy PORT UPSTREAM
"""

import sys

import httpx2
import uvicorn
import uvloop
from fastmcp import Client, FastMCP
from fastmcp.client.transports import StreamableHttpTransport
from fastmcp.server import create_proxy

kind, port, upstream = sys.argv[1:]


def pooled(**options):
    """By default it would keep 20 sockets, which is fewer than there are callers."""
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=64)
    return httpx2.AsyncClient(limits=limits, trust_env=False, **options)


async def serve(server):
    app = server.http_app(path="/mcp", json_response=True, stateless_http=True)
    config = uvicorn.Config(app, host="127.0.0.1", port=int(port), log_level="warning")
    await uvicorn.Server(config).serve()


async def openapi():
    client = pooled(base_url=upstream)
    document = (await client.get("/openapi.json")).json()
    await serve(FastMCP.from_openapi(document, client, validate_output=False))


async def proxy():
    # Given a client that is connected, it keeps that session instead of opening one per call.
    transport = StreamableHttpTransport(f"{upstream}/mcp", httpx_client_factory=pooled)
    async with Client(transport) as client:
        await serve(create_proxy(client))


uvloop.run({"openapi": openapi, "proxy": proxy}[kind]())
