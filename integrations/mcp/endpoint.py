"""`/mcp/{slug}`: the checks that come before the protocol, which need none of the SDK."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from importlib import import_module
from typing import Any

from django.conf import settings

from ..services.calling import toolboxes
from ..services.refusals import Forbidden, NotFound
from ..services.team import keys

PREFIX = "/mcp/"


class Endpoint:
    def __init__(self) -> None:
        self._serve: Callable[..., Awaitable[None]] | None = None

    async def __call__(
        self, headers: Mapping[str, str], body: bytes, scope: Any, receive: Any, send: Any
    ) -> None:
        """Raises Refusal before it has sent anything."""
        if "origin" in headers and _plain(headers["origin"]) != _plain(settings.PUBLIC_URL):
            raise Forbidden("A web page may call this only from the origin TIDEGATE_PUBLIC_URL.")
        key = keys.from_header(headers.get("authorization", ""))
        if not (slug := scope["path"].removeprefix(PREFIX).removesuffix("/")):
            raise NotFound(f"Name a data set, as in {PREFIX}handbook.")
        toolbox = await toolboxes.for_key(key, slug)
        if self._serve is None:
            # The SDK takes most of a second and 70 MB to import, and many never use it.
            await asyncio.to_thread(import_module, "mcp")  # Not from the middle, beside a vendor.
            self._serve = (await asyncio.to_thread(import_module, ".server", __package__)).serve
        await self._serve(toolbox, body, scope, receive, send)


def _plain(origin: str) -> str:
    """As a browser writes it: in lower case, and without the scheme's own port."""
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin.lower())
