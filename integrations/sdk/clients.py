"""The HTTP clients that the host gives to an integration."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any

import httpx
from httpx_retries import Retry, RetryTransport

from .guard import MAX_RETRY_WAIT_SECONDS, Guard
from .once import built_once
from .transports import GuardedTransport, SocketTransport
lazy from .async_transport import AsyncSocketTransport

# True while a tool that writes is running. Some systems change things on a GET.
writing: ContextVar[bool] = ContextVar("writing", default=False)
_accepted: ContextVar[list[httpx.Request]] = ContextVar("accepted")

_RETRY = Retry(
    total=2,
    allowed_methods=("GET", "HEAD"),
    retry_on_exceptions=(httpx.NetworkError, httpx.RemoteProtocolError),
    backoff_factor=0.1,
    max_backoff_wait=MAX_RETRY_WAIT_SECONDS,
)
_NO_RETRY = Retry(total=0)
_SPENT = httpx.ByteStream(b"")


class Clients:
    """One connection's clients, built on first use. They share nothing with another's."""

    def __init__(self, guard: Guard, ca_certificate: str = "", transport: Any = None) -> None:
        self.guard = guard
        self._ca_certificate = ca_certificate
        self._transport = transport

    @built_once
    def http(self) -> httpx.Client:
        inner = self._transport or SocketTransport(self.guard, tls_context(self._ca_certificate))
        return _Client(**self._options(GuardedTransport(self.guard, inner)))

    @built_once
    def async_http(self) -> httpx.AsyncClient:
        return _AsyncClient(**self._options(self.async_transport))

    @built_once
    def async_transport(self) -> GuardedTransport:

        tls = tls_context(self._ca_certificate)
        inner = self._transport or AsyncSocketTransport(self.guard, tls)
        return GuardedTransport(self.guard, inner)

    async def aclose(self) -> None:
        if "http" in vars(self):
            self.http.close()
        if "async_http" in vars(self):
            await self.async_http.aclose()
        elif "async_transport" in vars(self):
            await self.async_transport.aclose()

    def _options(self, guarded: GuardedTransport) -> dict[str, Any]:
        urls = (a for a in self.guard.addresses if a.startswith(("http://", "https://")))
        return {
            "transport": RetryTransport(guarded, _RETRY),
            "base_url": next(urls, ""),
            "timeout": httpx.Timeout(30, connect=10),
            "headers": {"User-Agent": "Tidegate", "Accept-Encoding": "gzip"},
            "follow_redirects": True,
            "max_redirects": 5,
            # A proxy would hide the address that is really connected to.
            "trust_env": False,
        }


@lru_cache(maxsize=64)
def tls_context(ca_certificate: str) -> ssl.SSLContext:
    """Cached, because loading the system's authorities takes many milliseconds."""
    context = httpx.create_ssl_context()
    if ca_certificate:
        context.load_verify_locations(cadata=ca_certificate)
    return context


def server_time(response: httpx.Response) -> datetime | None:
    """When the reply was sent, by the clock that also stamps the other system's changes."""
    try:
        moment = parsedate_to_datetime(response.headers.get("date", ""))
    except ValueError, OverflowError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class _Cookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        # Asking the jar takes a tenth of a request's time, and most replies set none.
        if "set-cookie" in response.headers:
            super().extract_cookies(response)


class _Lean(httpx._client.BaseClient):
    """Does what httpx does before and after each request, in fewer steps."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._cookies = _Cookies()

    def _merge_headers(self, headers: Any = None) -> httpx.Headers:
        merged = httpx.Headers(headers)
        given = {name for _, name, _ in merged._list}
        merged._list[:0] = [each for each in self._headers._list if each[1] not in given]
        return merged


class _Client(httpx.Client, _Lean):
    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        response = super().send(_without_retry_if_writing(request), **options)
        if response.is_error:
            response.read()
            response.raise_for_status()
        return _noted(request, response)


class _AsyncClient(httpx.AsyncClient, _Lean):
    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        response = await super().send(_without_retry_if_writing(request), **options)
        if response.is_error:
            await response.aread()
            response.raise_for_status()
        return _noted(request, response)


def _without_retry_if_writing(request: httpx.Request) -> httpx.Request:
    if writing.get():
        request.extensions["retry"] = _NO_RETRY
    return request


def _noted(request: httpx.Request, response: httpx.Response) -> httpx.Response:
    if response.is_closed:
        # The spent stream points back at it, which would keep the body until the next collection.
        response.stream = _SPENT
    if request.method not in ("GET", "HEAD"):
        _accepted.get([]).append(request)
    return response


@contextmanager
def calling_a_tool(*, writes: bool) -> Iterator[list[httpx.Request]]:
    """A write turns retries off. Gives the requests, other than reads, that servers accept."""
    tokens = writing.set(writes), _accepted.set([])
    try:
        yield _accepted.get()
    finally:
        writing.reset(tokens[0])
        _accepted.reset(tokens[1])
