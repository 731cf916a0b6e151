"""The async clients' transport. On aiohttp, because httpx's own pool slows under concurrency."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextvars import ContextVar
from functools import cached_property, lru_cache
from typing import Any

import aiohttp
import httpx
import yarl
from httpx_aiohttp.transport import AiohttpResponseStream, map_aiohttp_exceptions

from .guard import CappedResponse, Guard
from .transports import KEEPALIVE_SECONDS

# aiohttp shows its socket factory the address, but not the name that it stands for.
_current_host: ContextVar[str] = ContextVar("current_host")
# As the plain client allows. aiohttp's own limits refuse a long cookie or content policy.
_MAX_HEADER_BYTES = 100 * 1024
_MAX_HEADERS = 512
_DROPPED = (
    aiohttp.ServerDisconnectedError,
    aiohttp.ClientConnectionResetError,
    aiohttp.ClientOSError,
)


class AsyncSocketTransport(httpx.AsyncBaseTransport):
    def __init__(self, guard: Guard, tls: ssl.SSLContext) -> None:
        self._rule = guard.rule
        self._tls = tls

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        _current_host.set(request.url.raw_host.decode())
        body: Any = request.stream
        if isinstance(body, httpx.ByteStream):
            body = request.read() or None
        else:
            request.headers.pop("transfer-encoding", None)  # aiohttp adds its own.
        timeout = request.extensions.get("timeout", {})
        url = yarl.URL(str(request.url), encoded=True)
        # Names keep their case, on which some devices insist.
        encoding = request.headers.encoding
        headers = [(name.decode(), value.decode(encoding)) for name, value in request.headers.raw]
        try:
            reply = await self._session.request(
                request.method,
                url.with_user(None) if request.url.userinfo else url,  # httpx made it a header.
                headers=headers,
                data=body,
                allow_redirects=False,
                timeout=_timeout(timeout.get("connect"), timeout.get("read")),
            )
            # A small reply arrives with its headers, and needs none of the layers of streaming.
            stream = (
                httpx.ByteStream(reply.content.read_nowait())
                if reply.content.is_eof()
                else _Stream(reply, timeout.get("read"))
            )
        except aiohttp.ClientResponseError as error:
            raise httpx.RemoteProtocolError("The reply is not HTTP.") from error
        except Exception as error:
            # The mapping would call this a failure to connect, although the request went out.
            if isinstance(error, _DROPPED) and not isinstance(error, aiohttp.ClientConnectorError):
                raise httpx.ReadError(str(error)) from error
            with map_aiohttp_exceptions():
                raise
        return CappedResponse(
            reply.status,
            headers=reply.raw_headers,
            stream=stream,
            request=request,
            extensions={"reason_phrase": (reply.reason or "").encode(errors="replace")},
        )

    async def aclose(self) -> None:
        if "_session" in vars(self):
            await self._session.close()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                ssl=self._tls,
                keepalive_timeout=KEEPALIVE_SECONDS,
                socket_factory=self._checked_socket,
            ),
            max_field_size=_MAX_HEADER_BYTES,
            max_headers=_MAX_HEADERS,
            # httpx sees to these.
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
        )
        # It would otherwise send a PUT or DELETE again when the connection drops.
        session._retry_connection = False
        return session

    def _checked_socket(self, info: Any) -> socket.socket:
        family, kind, protocol, _, address = info
        self._rule.check(_current_host.get(), address[0])
        return socket.socket(family, kind, protocol)


class _Stream(AiohttpResponseStream):
    """Keeps its own time, because aiohttp stops its clock at a malformed chunk and waits on."""

    def __init__(self, reply: aiohttp.ClientResponse, seconds: float | None) -> None:
        super().__init__(reply)
        self._content, self._seconds = reply.content, seconds

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while not self._content.at_eof():
            try:
                async with asyncio.timeout(self._seconds):
                    chunk = await self._content.read(self.CHUNK_SIZE)
            except TimeoutError as error:
                raise httpx.ReadTimeout("The reply stopped arriving.") from error
            except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
                raise httpx.ReadError("The reply broke off.") from error
            yield chunk


@lru_cache
def _timeout(connect: float | None, read: float | None) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(connect=connect, sock_connect=connect, sock_read=read)
