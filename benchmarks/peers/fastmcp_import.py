"""Prints how many tools FastMCP makes of the document at a URL, and in how many seconds."""

import asyncio
import sys
import time

import httpx2
import yaml
from fastmcp import FastMCP

TINY = {
    "openapi": "3.0.3",
    "info": {"title": "Tiny", "version": "1"},
    "paths": {"/": {"get": {"responses": {"200": {"description": "It worked."}}}}},
}


async def main(url):
    async with httpx2.AsyncClient(base_url=url, trust_env=False) as client:
        await FastMCP.from_openapi(TINY, client).list_tools()  # So that its imports do not count.
        started = time.perf_counter()
        reply = await client.get(url)
        document = yaml.load(reply.text, yaml.CSafeLoader) if ".yaml" in url else reply.json()
        tools = await FastMCP.from_openapi(document, client, validate_output=False).list_tools()
        print(len(tools), time.perf_counter() - started)


asyncio.run(main(sys.argv[1]))
