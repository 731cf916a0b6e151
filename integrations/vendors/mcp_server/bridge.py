"""The MCP library speaks httpx2. This hands its requests to the host's guarded httpx transport."""

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import lru_cache

import httpx
import httpx2
from mcp.client import oauth

Send = Callable[[httpx.Request], Awaitable[httpx.Response]]

CONNECT_SECONDS = 10
# Just over the host's limit on a call: it only frees what a call that timed out left behind.
READ_SECONDS = 70


class SendFailed(oauth.OAuthError):
    """Carries its cause to the caller. Any other base class would end the whole session."""


class ReadFailed(httpx2.ReadError):
    """Carries its cause to the caller, when a reply breaks off."""


def client_over(send: Send) -> httpx2.AsyncClient:
    client = httpx2.AsyncClient(
        transport=_Bridge(send),
        headers={"User-Agent": "Tidegate", "Accept-Encoding": "gzip"},
        timeout=httpx2.Timeout(READ_SECONDS, connect=CONNECT_SECONDS),
        max_redirects=5,
        trust_env=False,
    )
    client._cookies = _Cookies()
    return client


class _Cookies(httpx2.Cookies):
    def extract_cookies(self, response: httpx2.Response) -> None:
        if "set-cookie" in response.headers:  # The jar is slow even when there are none.
            super().extract_cookies(response)


class _Bridge(httpx2.AsyncBaseTransport):
    def __init__(self, send: Send) -> None:
        self._send = send
        self._parse = lru_cache(1)(httpx.URL)  # A session posts everything to one address.

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        sent = httpx.Request(
            request.method,
            self._parse(str(request.url)),
            headers=request.headers.raw,
            content=await request.aread(),
            extensions={"timeout": request.extensions["timeout"]},
        )
        try:
            response = await self._send(sent)
        except Exception as error:
            raise SendFailed from error
        # The host decompresses the body, in order to count it.
        headers = [
            (name, value)
            for name, value in response.headers.raw
            if name.lower() not in (b"content-encoding", b"content-length")
        ]
        return httpx2.Response(response.status_code, headers=headers, stream=_Body(response))


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: httpx.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._response.aiter_bytes():
                yield chunk
        except Exception as error:
            raise ReadFailed(type(error).__name__) from error

    async def aclose(self) -> None:
        await self._response.aclose()
