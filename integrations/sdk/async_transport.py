"""The async clients' transport. On aiohttp, because httpx's own pool slows under concurrency."""

import socket
import ssl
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
        try:
            reply = await self._session.request(
                request.method,
                yarl.URL(str(request.url), encoded=True),
                headers=request.headers.multi_items(),
                data=body,
                allow_redirects=False,
                timeout=_timeout(timeout.get("connect"), timeout.get("read")),
            )
            # A small reply arrives with its headers, and needs none of the layers of streaming.
            stream = (
                httpx.ByteStream(reply.content.read_nowait())
                if reply.content.is_eof()
                else AiohttpResponseStream(reply)
            )
        except aiohttp.ClientResponseError as error:
            raise httpx.RemoteProtocolError("The reply is not HTTP.") from error
        except Exception:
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


@lru_cache
def _timeout(connect: float | None, read: float | None) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(connect=connect, sock_connect=connect, sock_read=read)
