"""httpx transports that put a guard on each request and on each address connected to."""

import socket
import ssl
from contextvars import ContextVar
from typing import Any

import httpcore
import httpx

from .guard import CappedResponse, Guard, asks_for_a_long_wait

_KEEPALIVE_SECONDS = 4  # Just under the five that many servers allow.

# aiohttp shows its socket factory the address, but not the name that it stands for.
_current_host: ContextVar[str] = ContextVar("current_host")


class GuardedTransport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    def __init__(self, guard: Guard, inner: Any) -> None:
        self._guard = guard
        self._inner = inner

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        self._guard.check_request(request)
        response = _capped(request, self._inner.handle_request(request))
        if asks_for_a_long_wait(response):
            response.read()
            response.raise_for_status()
        return response

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        self._guard.check_request(request)
        _current_host.set(request.url.raw_host.decode())
        response = _capped(request, await self._inner.handle_async_request(request))
        if asks_for_a_long_wait(response):
            await response.aread()
            response.raise_for_status()
        return response

    def close(self) -> None:
        self._inner.close()

    async def aclose(self) -> None:
        await self._inner.aclose()


def _capped(request: httpx.Request, response: httpx.Response) -> httpx.Response:
    return CappedResponse(
        response.status_code,
        headers=response.headers,
        stream=response.stream,
        extensions=response.extensions,
        request=request,
    )


class _CheckedBackend(httpcore.SyncBackend):
    def __init__(self, guard: Guard) -> None:
        self._rule = guard.rule

    def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> Any:
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except OSError as error:
            raise httpcore.ConnectError(str(error)) from error
        *others, last = addresses = [str(info[4][0]) for info in found]
        for ip in addresses:
            self._rule.check(host, ip)
        # By number, so that a second look-up cannot give a different answer.
        for ip in others:
            try:
                return super().connect_tcp(ip, port, *args, **kwargs)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return super().connect_tcp(last, port, *args, **kwargs)


class SocketTransport(httpx.HTTPTransport):
    def __init__(self, guard: Guard, tls: ssl.SSLContext) -> None:
        # httpx takes no network backend, so the pool that it would build is built here.
        self._pool = httpcore.ConnectionPool(
            ssl_context=tls,
            max_connections=None,
            max_keepalive_connections=64,
            keepalive_expiry=_KEEPALIVE_SECONDS,
            network_backend=_CheckedBackend(guard),
        )


def async_socket_transport(guard: Guard, tls: ssl.SSLContext) -> httpx.AsyncBaseTransport:
    """On aiohttp, because httpx's own async pool slows down under concurrency."""
    # Imported here: most workers never need it.
    import aiohttp
    from httpx_aiohttp import AiohttpTransport

    def checked_socket(info: Any) -> socket.socket:
        family, kind, protocol, _, address = info
        guard.rule.check(_current_host.get(), address[0])
        return socket.socket(family, kind, protocol)

    def session() -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(
            limit=0, ssl=tls, keepalive_timeout=_KEEPALIVE_SECONDS, socket_factory=checked_socket
        )
        made = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        # It would otherwise send a PUT or DELETE again when the connection drops.
        made._retry_connection = False
        return made

    class Transport(AiohttpTransport):
        async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
            if isinstance(request.stream, httpx.ByteStream):
                request.read()  # Unread, as after a redirect, even an empty body is sent chunked.
            try:
                return await super().handle_async_request(request)
            except aiohttp.ClientResponseError as error:
                raise httpx.RemoteProtocolError("The reply is not HTTP.") from error

    return Transport(verify=tls, client=session)
