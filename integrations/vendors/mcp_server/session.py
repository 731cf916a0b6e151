"""One session with the server, over whichever transport it speaks."""

import asyncio
import contextvars
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx
from mcp import Client, MCPError
from mcp.client import Transport
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import UNSUPPORTED_PROTOCOL_VERSION, Implementation

from integrations.sdk import MAX_RESPONSE_BYTES, IntegrationError

from .bridge import client_over
from .credentials import Credentials
from .failures import cause_of, explain, not_sent
from .wire import SseWire, StreamableWire

OPEN_SECONDS = 15

_IDENTITY = Implementation(name="Tidegate", version="1")


class Session:
    """A task of its own holds it, since the library must be left by the task that entered it."""

    def __init__(self, url: str, credentials: Credentials) -> None:
        self._url = url
        self._credentials = credentials
        self._wire: StreamableWire | SseWire = StreamableWire(credentials)
        self._outcome: Client | BaseException = ConnectionAbortedError("it was closed")
        self._settled = asyncio.Event()
        self._finished = asyncio.Event()
        self._users = 0
        self._is_retired = False
        self.task = asyncio.create_task(self._hold(), context=contextvars.Context())

    @property
    def uses_sse(self) -> bool:
        return isinstance(self._wire, SseWire)

    @property
    def is_usable(self) -> bool:
        is_spent = self._settled.is_set() and self._wire.is_spent
        return not (self._is_retired or is_spent)

    @asynccontextmanager
    async def use(self) -> AsyncIterator[Client]:
        self._users += 1
        try:
            await self._settled.wait()
            if isinstance(self._outcome, BaseException):
                raise not_sent(self._outcome) from self._outcome
            yield self._outcome
        finally:
            self._users -= 1
            if self._is_retired:
                self.retire()

    def retire(self) -> None:
        """End it as soon as the calls under way have their answers."""
        self._is_retired = True
        if not self._users:
            self._finished.set()
            if not self._settled.is_set():
                self.task.cancel()

    async def _hold(self) -> None:
        try:
            async with asyncio.timeout(OPEN_SECONDS) as self._deadline:
                await self._hold_either()
        except Exception as error:
            if not self._settled.is_set():
                self._outcome = error
        finally:
            self._is_retired = True
            self._settled.set()

    async def _hold_either(self) -> None:
        refusals = []
        for hold in (self._hold_streamable, self._hold_sse):
            try:
                return await hold()
            except Exception as error:
                if self._settled.is_set() or not _suggests_another_transport(error):
                    raise
                refusals.append(explain(error))
        raise IntegrationError(
            "not_found" if refusals[0].kind == "not_found" else "body",
            "This address does not answer as an MCP server, over Streamable HTTP or SSE. "
            f"Check its path, which often ends in /mcp or /sse. {refusals[0]}",
        )

    async def _hold_streamable(self) -> None:
        async with client_over(self._wire.send) as http:
            transport = streamable_http_client(
                self._url,
                http_client=http,
                max_sse_event_size=MAX_RESPONSE_BYTES,
                keep_open_on_network_error=True,
            )
            await self._serve(transport, "auto")

    async def _hold_sse(self) -> None:
        self._wire = SseWire(self._credentials)
        transport = sse_client(
            self._url,
            httpx_client_factory=lambda *_, **__: client_over(self._wire.send),
            max_sse_event_size=MAX_RESPONSE_BYTES,
        )
        await self._serve(transport, "legacy")

    async def _serve(self, transport: Transport, mode: str) -> None:
        # Checking results against their schemas would cost a listing, and could lose an answer.
        async with Client(
            transport, mode=mode, client_info=_IDENTITY, validate_tool_results=False, cache=None
        ) as client:
            self._deadline.reschedule(None)
            # A refusal on the way here was part of finding the revision.
            self._wire.is_spent = False
            self._outcome = client
            self._settled.set()
            await self._finished.wait()


def _suggests_another_transport(error: Exception) -> bool:
    cause = cause_of(error)
    if isinstance(cause, httpx.HTTPStatusError):
        return cause.response.status_code in (400, 404, 405, 406, 415, 501)
    if isinstance(cause, MCPError) and cause.code == UNSUPPORTED_PROTOCOL_VERSION:
        return False
    kind = explain(cause).kind
    return kind in ("body", "not_found") or (kind == "http" and isinstance(cause, MCPError))
