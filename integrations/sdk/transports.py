"""httpx transports that put a guard on each request and on each address connected to."""

import socket
import ssl
from typing import Any

import httpcore
import httpx

from .guard import CappedResponse, Guard, asks_for_a_long_wait

KEEPALIVE_SECONDS = 4  # Just under the five that many servers allow.


class GuardedTransport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    def __init__(self, guard: Guard, inner: Any) -> None:
        self._guard = guard
        self._inner = inner

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        self._guard.check_request(request)
        response = CappedResponse.of(request, self._inner.handle_request(request))
        if asks_for_a_long_wait(response):
            response.read()
            response.raise_for_status()
        return response

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        self._guard.check_request(request)
        response = CappedResponse.of(request, await self._inner.handle_async_request(request))
        if asks_for_a_long_wait(response):
            await response.aread()
            response.raise_for_status()
        return response

    def close(self) -> None:
        self._inner.close()

    async def aclose(self) -> None:
        await self._inner.aclose()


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
            except httpcore.ConnectError, httpcore.ConnectTimeout:
                continue
        return super().connect_tcp(last, port, *args, **kwargs)


class SocketTransport(httpx.HTTPTransport):
    def __init__(self, guard: Guard, tls: ssl.SSLContext) -> None:
        # httpx takes no network backend, so the pool that it would build is built here.
        self._pool = httpcore.ConnectionPool(
            ssl_context=tls,
            max_connections=None,
            max_keepalive_connections=64,
            keepalive_expiry=KEEPALIVE_SECONDS,
            network_backend=_CheckedBackend(guard),
        )
