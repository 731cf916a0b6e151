"""Listing and calling the server's tools, on a session that is kept warm."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client
from mcp_types import Tool

from integrations.sdk import IntegrationError, NotSentError, ToolDef, ToolResult, writing

from .credentials import Credentials
from .failures import SessionLost, cause_of, explain
from .session import Session

MAX_TOOLS = 10_000


class Remote:
    def __init__(self, url: str, credentials: Credentials) -> None:
        self._url = url
        self._credentials = credentials
        self._current: Session | None = None
        # A retired session stays here until its last call has ended.
        self._open: set[Session] = set()

    async def describe(self) -> str:
        async def look(client: Client) -> str:
            count, server = len(await _all_tools(client)), client.server_info
            who = f"{server.name} {server.version}".strip() if server else "An unnamed server"
            over = "SSE" if self._current and self._current.uses_sse else "Streamable HTTP"
            tools = "1 tool" if count == 1 else f"{count} tools"
            return f"{who}, MCP {client.protocol_version} over {over}, {tools}."

        return await self._ask(look)

    async def list_tools(self) -> list[ToolDef]:
        return [_definition(tool) for tool in await self._ask(_all_tools)]

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        result = await self._ask(lambda client: client.call_tool(name, arguments))
        blocks = [
            block.model_dump(mode="json", by_alias=True, exclude_none=True)
            for block in result.content
        ]
        return ToolResult(blocks, result.structured_content, result.is_error)

    async def aclose(self) -> None:
        for session in self._open:
            session.retire()
        if self._open:
            await asyncio.wait([session.task for session in self._open])

    async def _ask[Result](
        self, request: Callable[[Client], Awaitable[Result]], *, may_retry: bool = True
    ) -> Result:
        session = self._session()
        try:
            async with session.use() as client:
                return await request(client)
        except asyncio.CancelledError:
            if session.uses_sse:
                session.retire()  # Silence is the only sign of a stream that died unannounced.
            raise
        except Exception as error:
            failure = explain(error)
            if isinstance(failure, SessionLost):
                session.retire()
            if not (may_retry and _can_repeat(failure, session)):
                # The cause tells the host whether a write can have happened.
                raise IntegrationError(failure.kind, failure.message) from cause_of(error)
        # Outside the handler, so that the first failure does not pass for the cause of a second.
        return await self._ask(request, may_retry=False)

    def _session(self) -> Session:
        if self._current and self._current.is_usable:
            return self._current
        if self._current:
            self._current.retire()
        session = self._current = Session(self._url, self._credentials)
        self._open.add(session)
        session.task.add_done_callback(lambda _: self._open.discard(session))
        return session


def _can_repeat(failure: IntegrationError, session: Session) -> bool:
    if isinstance(failure, NotSentError):
        return isinstance(failure, SessionLost)
    return not writing.get() and (failure.kind == "transport" or not session.is_usable)


async def _all_tools(client: Client) -> list[Tool]:
    tools: list[Tool] = []
    cursor, seen = None, set()
    while True:
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if len(tools) > MAX_TOOLS:
            raise IntegrationError("body", f"The server has over the limit of {MAX_TOOLS} tools.")
        if not (cursor := page.next_cursor):
            return tools
        if cursor in seen:
            raise IntegrationError("body", "The server's list of tools repeats a page.")
        seen.add(cursor)


def _definition(tool: Tool) -> ToolDef:
    is_read = tool.annotations is not None and tool.annotations.read_only_hint is True
    description = tool.description or tool.title or ""
    return ToolDef(tool.name, description, tool.input_schema, writes=not is_read)
