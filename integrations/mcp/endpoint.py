"""`/mcp/{slug}`: the checks that come before the protocol, which need none of the SDK."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from importlib import import_module
from typing import Any

from django.conf import settings

from .. import replies
from ..services.calling import toolboxes
from ..services.calling.toolbox import Toolbox
from ..services.refusals import Forbidden, NotFound, Refusal
from ..services.team import keys

PREFIX = "/mcp"
_INVALID_REQUEST = -32600


class Endpoint:
    def __init__(self) -> None:
        self._serve: Callable[..., Awaitable[None]] | None = None

    async def __call__(
        self, headers: Mapping[str, str], body: bytes, scope: Any, receive: Any, send: Any
    ) -> None:
        try:
            toolbox = await _admit(headers, scope["path"])
        except Refusal as refusal:
            await _refuse(refusal, send)
            return
        if self._serve is None:
            # The SDK takes most of a second and 70 MB to import, and many never use it.
            await asyncio.to_thread(import_module, "mcp")  # Not from the middle, beside a vendor.
            self._serve = (await asyncio.to_thread(import_module, ".server", __package__)).serve
        await self._serve(toolbox, body, scope, receive, send)


async def _admit(headers: Mapping[str, str], path: str) -> Toolbox:
    if "origin" in headers and _plain(headers["origin"]) != _plain(settings.PUBLIC_URL):
        raise Forbidden("A web page may call this only from the origin TIDEGATE_PUBLIC_URL.")
    key = keys.from_header(headers.get("authorization", ""))
    if not (address := re.fullmatch(f"{PREFIX}/([^/]+)/?", path)):
        raise NotFound(
            f"The address ends with a data set's slug, as in {PREFIX}/handbook. "
            "The transport is Streamable HTTP."
        )
    return await toolboxes.for_key(key, address[1])


async def _refuse(refusal: Refusal, send: Any) -> None:
    """As a JSON-RPC error, because the official client drops the words of any other body."""
    error = {"code": _INVALID_REQUEST, "message": refusal.detail}
    body = {"jsonrpc": "2.0", "id": None, "error": error}
    await replies.send_json(send, refusal.status, body, replies.headers_of(refusal))


def _plain(origin: str) -> str:
    """As a browser writes it: in lower case, and without the scheme's own port."""
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin.lower())
