"""One MCP request, answered by the official SDK from one caller's menu."""

import asyncio
import logging
from contextlib import suppress
from contextvars import Context, ContextVar
from functools import cache
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from .. import replies
from ..models import Call
from ..sdk.fields import Schema
from ..services import bodies
from ..services.calling.menu import Item, Menu
from ..services.calling.toolbox import Toolbox
from ..services.loop import in_background
from ..services.refusals import Invalid, NotFound, Refusal
from . import results

logger = logging.getLogger(__name__)

IDEMPOTENCY_KEY = "tidegate/idempotency-key"

# Of the request being served. The SDK runs handlers in its context, or in a copy of it.
_toolbox: ContextVar[Toolbox] = ContextVar("toolbox")
_called_schema: ContextVar[Schema | None] = ContextVar("called_schema")


async def serve(toolbox: Toolbox, body: bytes, scope: Any, receive: Any, send: Any) -> None:
    try:
        message = bodies.parse_object(body)
    except Invalid as refusal:
        error = {"code": types.PARSE_ERROR, "message": refusal.detail}
        reply = {"jsonrpc": "2.0", "id": None, "error": error}
        await replies.send_json(send, refusal.status, reply)
        return
    manager = await asyncio.shield(_manager(asyncio.get_running_loop()))
    _toolbox.set(toolbox)
    _called_schema.set(await _schema_of_called_tool(toolbox, message))
    await manager.handle_request(scope, receive, send)


@cache
def _manager(loop: asyncio.AbstractEventLoop) -> asyncio.Future[StreamableHTTPSessionManager]:
    """One serves every caller, and keeps nothing between requests."""
    server = Server(
        "tidegate",
        version=version("tidegate"),
        title="Tidegate",
        # Without this, the SDK lists every tool on each call to check Mcp-Param headers.
        get_tool_input_schema=lambda name: _called_schema.get(),
    )
    server.add_request_handler("tools/list", types.PaginatedRequestParams, _list_tools)
    server.add_request_handler("tools/call", types.CallToolRequestParams, _call_tool)
    server.middleware.clear()  # Its tracing, which is on by default.
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    started = loop.create_future()

    async def run() -> None:
        async with manager.run():
            started.set_result(manager)
            await loop.create_future()

    # With an empty context, so that it holds nothing of the first caller.
    Context().run(in_background, run())
    return started


async def _schema_of_called_tool(toolbox: Toolbox, message: dict[str, Any]) -> Schema | None:
    match message:
        case {"method": "tools/call", "params": {"name": str(name)}}:
            with suppress(NotFound):
                # Otherwise the SDK would walk the whole schema twice, to find nothing to check.
                if (offer := await toolbox.offer(name)).mirrors_arguments:
                    return offer.spec.input_schema
    return None


async def _list_tools(
    context: ServerRequestContext[Any], params: types.PaginatedRequestParams
) -> results.Wire:
    try:
        items, cursor = await Menu(_toolbox.get(), Call.Via.MCP).page(params.cursor or "")
    except Invalid:
        raise MCPError(types.INVALID_PARAMS, "No list of tools gave that cursor.") from None
    # A list belongs to one key, and a revocation may change it at any moment.
    listed = {"tools": [*map(_tool, items)], "ttlMs": 0, "cacheScope": "private"}
    return listed | {"resultType": "complete"} | ({"nextCursor": cursor} if cursor else {})


async def _call_tool(
    context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> results.Wire:
    try:
        key = (params.meta or {}).get(IDEMPOTENCY_KEY, "")
        if not isinstance(key, str):
            raise Invalid.field(IDEMPOTENCY_KEY, "Give a string.")
        menu = Menu(_toolbox.get(), Call.Via.MCP, key)
        answer = await menu.call(params.name, params.arguments or {})
        return results.of_answer(answer, context.protocol_version)
    except Refusal as refusal:
        return results.of_refusal(refusal)
    except Exception:
        logger.exception("A call over MCP could not be handled")
        return results.of_refusal(replies.Unexpected())


def _tool(item: Item) -> results.Wire:
    return {
        "name": item.name,
        "description": item.description,
        "inputSchema": item.input_schema,
        "annotations": {"readOnlyHint": not item.writes, "destructiveHint": item.writes},
    }
