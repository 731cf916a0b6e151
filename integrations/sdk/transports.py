"""httpx transports that put a guard on each request and on each address connected to."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import httpcore
import httpx

from .guard import CappedResponse, Guard, asks_for_a_long_wait

KEEPALIVE_SECONDS = 4  # Just under the five that many servers allow.
_MAX_IDLE = 64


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


class SocketTransport(httpx.BaseTransport):
    """Gives each request under way a pool to itself.

    A shared one offers the same idle socket to every thread, and checks them all on each retry.
    """

    def __init__(self, guard: Guard, tls: ssl.SSLContext) -> None:
        self._new_pool = partial(_Pool, _CheckedBackend(guard), tls)
        self._idle: list[_Pool] = []
        self._room = _MAX_IDLE
        self._lock = threading.Lock()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        with self._lock:
            pool = self._idle.pop() if self._idle else self._new_pool()
        try:
            response = pool.handle_request(request)
        except BaseException:
            self._take_back(pool)
            raise
        response.stream = _Borrowed(response.stream, partial(self._take_back, pool))
        return response

    def close(self) -> None:
        with self._lock:
            idle, self._idle, self._room = self._idle, [], 0
        for pool in idle:
            pool.close()

    def _take_back(self, pool: _Pool) -> None:
        with self._lock:
            if len(self._idle) < self._room:
                self._idle.append(pool)
                return
        pool.close()


class _Pool(httpx.HTTPTransport):
    def __init__(self, backend: _CheckedBackend, tls: ssl.SSLContext) -> None:
        # httpx takes no network backend, so the pool that it would build is built here.
        self._pool = httpcore.ConnectionPool(
            ssl_context=tls, keepalive_expiry=KEEPALIVE_SECONDS, network_backend=backend
        )


class _Borrowed(httpx.SyncByteStream):
    def __init__(self, stream: Any, give_back: Callable[[], None]) -> None:
        self._stream = stream
        self._give_back: Callable[[], None] | None = give_back

    def __iter__(self) -> Iterator[bytes]:
        yield from self._stream

    def close(self) -> None:
        give_back, self._give_back = self._give_back, None
        if give_back:
            self._stream.close()
            give_back()
