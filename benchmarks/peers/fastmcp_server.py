"""FastMCP at its best: stateless, JSON responses, one reused client, uvloop. No auth, no audit.

Usage: fastmcp_server.py openapi|proxy PORT UPSTREAM
"""

import sys

import httpx2
import uvicorn
import uvloop
from fastmcp import Client, FastMCP
from fastmcp.server import create_proxy

kind, port, upstream = sys.argv[1:]


async def serve(server):
    app = server.http_app(path="/mcp", json_response=True, stateless_http=True)
    config = uvicorn.Config(app, host="127.0.0.1", port=int(port), log_level="warning")
    await uvicorn.Server(config).serve()


async def openapi():
    client = httpx2.AsyncClient(base_url=upstream, trust_env=False)
    document = (await client.get("/openapi.json")).json()
    await serve(FastMCP.from_openapi(document, client, validate_output=False))


async def proxy():
    # Given a client that is connected, it keeps that session instead of opening one per call.
    async with Client(f"{upstream}/mcp") as client:
        await serve(create_proxy(client))


uvloop.run({"openapi": openapi, "proxy": proxy}[kind]())
