"""One session's HTTP traffic. Statuses are judged here, because the library would hide them."""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import httpx
from mcp_types import HEADER_MISMATCH, INVALID_PARAMS, JSONRPCError
from pydantic import ValidationError

from integrations.sdk import IntegrationError

from .credentials import Credentials
from .failures import SessionLost

GOODBYE_SECONDS = 2

_OUTAGES = (429, 502, 503, 504)


class StreamableWire:
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        # Whether the next call should start afresh.
        self.is_spent = False

    async def send(self, request: httpx.Request) -> httpx.Response:
        if request.method == "GET" and "last-event-id" not in request.headers:
            # Declined here: a standing stream costs a socket and brings nothing that is used.
            return httpx.Response(405)
        if request.method == "DELETE":
            request.extensions["timeout"] = httpx.Timeout(GOODBYE_SECONDS).as_dict()
            return await self._credentials.send_quietly(request)
        response = await self._credentials.send(request)
        # An old server may refuse the probe in any way. The library then tries the old handshake.
        is_probe = request.headers.get("mcp-method") == "server/discover"
        if response.status_code in _OUTAGES or (response.is_error and not is_probe):
            await self._judge(response)
        return response

    async def _judge(self, response: httpx.Response) -> None:
        await response.aread()
        if "mcp-session-id" in response.request.headers:
            _raise_if_session_is_lost(response)
        code = _error_code(response)
        if response.status_code in (400, 404, 405):
            # The server may have been replaced by one of another revision.
            self.is_spent = self.is_spent or code not in (INVALID_PARAMS, HEADER_MISMATCH)
            if code is not None:
                return
        response.raise_for_status()


class SseWire:
    """The transport of 2024: every answer comes on one stream, which is the session."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self.is_spent = False

    async def send(self, request: httpx.Request) -> httpx.Response:
        if request.method == "GET":
            request.headers["accept-encoding"] = "identity"
            request.extensions["timeout"] |= {"read": None}
        response = await self._credentials.send(request)
        if response.is_error:
            await response.aread()
            if request.method == "POST":
                _raise_if_session_is_lost(response)
            response.raise_for_status()
        if request.method != "GET" or response.is_redirect:
            return response
        kind = response.headers.get("content-type", "").lower()
        if not kind.startswith("text/event-stream") or "content-encoding" in response.headers:
            await response.aclose()
            raise IntegrationError("body", "The reply is not a plain event stream.")
        # Not the host's capped reply: this one never ends, so the library caps each event.
        return httpx.Response(200, headers=response.headers, stream=_Events(response, self._spend))

    def _spend(self) -> None:
        self.is_spent = True


class _Events(httpx.AsyncByteStream):
    def __init__(self, response: httpx.Response, on_end: Callable[[], None]) -> None:
        self._response = response
        self._on_end = on_end

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with suppress(httpx.TransportError):
            async for chunk in self._response.aiter_raw():
                yield chunk
        self._on_end()

    async def aclose(self) -> None:
        self._on_end()
        await self._response.aclose()


def _raise_if_session_is_lost(response: httpx.Response) -> None:
    # The specification says 404. Servers that follow the TypeScript examples say 400.
    status = response.status_code
    if status == 404 or (status == 400 and "session" in response.text.lower()):
        raise SessionLost


def _error_code(response: httpx.Response) -> int | None:
    try:
        return JSONRPCError.model_validate_json(response.content).error.code
    except ValidationError:
        return None
