"""The ASGI entry: it answers the calling routes itself and hands the rest to Django."""

import gc
import logging
import re
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from typing import Any

from pydantic_core import to_json

from ..services import bodies, loop
from ..services.calling import audit
from ..services.connecting import live
from ..services.refusals import Invalid, Refusal
from . import calling, problems

logger = logging.getLogger(__name__)

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Any, Any, Any], Awaitable[None]]
# An App that is first given the headers and the body, and may raise Refusal.
Mounted = Callable[[Mapping[str, str], bytes, Any, Any, Any], Awaitable[None]]

_ROUTES: list[tuple[str, str, calling.Handler]] = [
    ("POST", "tools/{}", calling.call_by_name),
    ("POST", "resolve/{}/{}", calling.call_by_type),
    ("GET", "resolve/{}", calling.resolve),
    ("GET", "tools", calling.list_tools),
    ("GET", "calls/{}", calling.wait_if_asked),
]
_PATTERNS = [
    (method, re.compile(f"/api/v1/data-sets/{{}}/{route}/?".replace("{}", "([^/]+)")), handler)
    for method, route, handler in _ROUTES
]


class Front:
    def __init__(self, django: App, mounts: Mapping[str, Mounted] = {}) -> None:
        """`mounts` are other surfaces that skip Django, by the start of their paths."""
        self._django = django
        self._mounts = mounts

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await _lifespan(receive, send)
        elif scope["type"] == "http":
            try:
                await self._route(scope, receive, send)
            except Refusal as refusal:
                await _refuse(send, refusal)

    async def _route(self, scope: Message, receive: Receive, send: Send) -> None:
        headers = {
            name.decode("latin1"): value.decode("latin1") for name, value in scope["headers"]
        }
        body = await _read_body(headers, receive)
        for prefix, mounted in self._mounts.items():
            if scope["path"].startswith(prefix):
                await mounted(headers, body, scope, _replay(body, receive), send)
                return
        for method, pattern, handler in _PATTERNS:
            if method == scope["method"] and (match := pattern.fullmatch(scope["path"])):
                request = calling.Incoming(headers, scope["query_string"].decode("latin1"), body)
                if reply := await _handle(handler, request, match.groups()):
                    await _reply(send, *reply)
                    return
        await self._django(_with_length(scope, len(body)), _replay(body, receive), send)


async def _handle(
    handler: calling.Handler, request: calling.Incoming, parts: tuple[str, ...]
) -> calling.Reply | None:
    try:
        return await handler(request, *parts)
    except Refusal:
        raise
    except Exception:
        logger.exception("A call could not be handled")
        raise problems.Unexpected from None


async def _lifespan(receive: Receive, send: Send) -> None:
    await receive()
    loop.adopt_running_loop()
    gc.freeze()  # What start-up has loaded never dies, so collections need not pause to walk it.
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await loop.in_database(audit.flush)
    await live.close_all()
    await send({"type": "lifespan.shutdown.complete"})


async def _read_body(headers: Mapping[str, str], receive: Receive) -> bytes:
    bodies.check_size(int(headers.get("content-length", 0)))
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Invalid("The request ended early.")
        body += message.get("body", b"")
        bodies.check_size(len(body))
        if not message.get("more_body"):
            return bytes(body)


def _with_length(scope: Message, length: int) -> Message:
    """WSGI reads only a declared length, and would take a chunked body for an empty one."""
    others = [pair for pair in scope["headers"] if pair[0] != b"content-length"]
    return {**scope, "headers": [*others, (b"content-length", b"%d" % length)]}


def _replay(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


async def _refuse(send: Send, refusal: Refusal) -> None:
    headers = {"content-type": problems.CONTENT_TYPE, **problems.headers(refusal)}
    await _reply(send, refusal.status, problems.problem(refusal), headers)


async def _reply(send: Send, status: int, data: Any, extra: Mapping[str, str] = {}) -> None:
    body = to_json(data, inf_nan_mode="null")
    headers = {
        "content-type": "application/json",
        "content-length": str(len(body)),
        "cache-control": "no-store",
        "x-content-type-options": "nosniff",
        **extra,
    }
    pairs = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": pairs})
    await send({"type": "http.response.body", "body": body})
