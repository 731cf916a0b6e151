"""An upstream that costs next to nothing: an API with its OpenAPI document, and an MCP server."""

import asyncio
import itertools
import json

# Each reply has a number of its own in place of the hash, so that a cached one is noticed.
NAME = "Anchor no. #"
NUMBERS = itertools.count()
ITEM = {"id": 7, "name": NAME, "tags": ["steel", "heavy"], "price": 40.5}
OPERATION = {
    "operationId": "get_item",
    "summary": "Read an item.",
    "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
    "responses": {"200": {"description": "The item."}},
}
DOCUMENT = {
    "openapi": "3.0.3",
    "info": {"title": "Items", "version": "1"},
    "servers": [{"url": "/"}],
    "paths": {"/items/{id}": {"get": OPERATION}},
}
BODIES = {
    path: json.dumps(data).encode()
    for path, data in {"/openapi.json": DOCUMENT, "/items/7": ITEM, "/slow": ITEM}.items()
}

TOOL = {
    "name": "get_item",
    "description": "Read an item.",
    "inputSchema": {"type": "object", "properties": {"id": {"type": "integer"}}},
    "annotations": {"readOnlyHint": True},
}
OFFERS = {"capabilities": {"tools": {}}}
FRESH = {"ttlMs": 60_000, "cacheScope": "private"}
RESULTS = {
    "server/discover": {"supportedVersions": ["2026-07-28"], **OFFERS, **FRESH},
    "initialize": {
        "protocolVersion": "2025-11-25",
        "serverInfo": {"name": "Items", "version": "1"},
        **OFFERS,
    },
    "tools/list": {"tools": [TOOL], **FRESH},
    "tools/call": {"content": [{"type": "text", "text": NAME}], "structuredContent": ITEM},
    "ping": {},
}


async def app(scope, receive, send):
    status, body = 200, BODIES.get(scope["path"])
    if scope["path"] == "/slow":
        await asyncio.sleep(1)
    elif scope["method"] == "POST":
        status, body = answer(json.loads(await read(receive)))
    elif body is None:
        status, body = 405, b""
    body = body.replace(b"#", b"%d" % next(NUMBERS))
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def read(receive):
    message = await receive()
    return message["body"] + (await read(receive) if message.get("more_body") else b"")


def answer(message):
    if "id" not in message:
        return 202, b""
    reply = {"error": {"code": -32601, "message": "Method not found"}}
    if message["method"] in RESULTS:
        reply = {"result": {"resultType": "complete", **RESULTS[message["method"]]}}
    return 200, json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}).encode()
