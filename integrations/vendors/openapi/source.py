"""The parsed document that an instance keeps, and when it is read again."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable

import httpx

from .operations import Api, read_api
from .settings import OpenApiSettings

Fetch = Callable[[dict[str, str]], Awaitable[httpx.Response]]

_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


class Source:
    def __init__(self, settings: Callable[[], OpenApiSettings], fetch: Fetch) -> None:
        self.api: Api | None = None
        self._settings, self._fetch = settings, fetch
        self._conditions: dict[str, str] = {}
        self._version: tuple[str, bytes] | None = None
        self._reading: asyncio.Task[Api] | None = None

    async def refresh(self) -> Api:
        """Callers share one reading, and it outlives a caller that runs out of time."""
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read())
        return await asyncio.shield(self._reading)

    def close(self) -> None:
        if self._reading:
            self._reading.cancel()

    async def _read(self) -> Api:
        if document := self._settings().document:
            self.api = self.api or await asyncio.to_thread(read_api, document, "", self._settings())
            return self.api
        response = await self._fetch(self._conditions)
        if self.api and response.status_code == 304:
            return self.api
        self.api = await asyncio.to_thread(self._parse_if_changed, response)
        given = response.headers
        self._conditions = {ask: given[name] for name, ask in _VALIDATORS.items() if name in given}
        return self.api

    def _parse_if_changed(self, response: httpx.Response) -> Api:
        """Many servers generate the document and send no validators."""
        address = str(response.url.copy_with(query=None))
        version = (address, hashlib.sha256(response.content).digest())
        if self.api and version == self._version:
            return self.api
        api = read_api(response.content, address, self._settings())
        self._version = version
        return api
