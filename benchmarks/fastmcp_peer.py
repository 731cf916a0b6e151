"""FastMCP at its best: stateless, JSON responses, one reused client, uvloop. No auth, no audit.

Usage: fastmcp_peer.py PORT UPSTREAM
"""

import sys

import httpx2
import uvicorn
from fastmcp import FastMCP

port, upstream = sys.argv[1:]
document = httpx2.get(f"{upstream}/openapi.json", trust_env=False).json()
client = httpx2.AsyncClient(base_url=upstream, trust_env=False)
server = FastMCP.from_openapi(document, client, validate_output=False)
app = server.http_app(path="/mcp", json_response=True, stateless_http=True)
uvicorn.run(app, host="127.0.0.1", port=int(port), loop="uvloop", log_level="warning")
