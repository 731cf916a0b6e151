"""An ASGI API that answers at once, with its OpenAPI document."""

import json

ITEM = {"id": 7, "name": "Anchor", "tags": ["steel", "heavy"], "price": 40.5}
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
BODIES = {"/openapi.json": json.dumps(DOCUMENT).encode(), "/items/7": json.dumps(ITEM).encode()}


async def app(scope, receive, send):
    body = BODIES[scope["path"]]
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})
