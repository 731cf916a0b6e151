"""The ASGI entry: it answers the calling routes itself and hands the rest to Django."""

import gc
import logging
import random
import re
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from dataclasses import asdict
from typing import Any

from .. import logs, replies
from ..services import bodies, loop
from ..services.calling import audit
from ..services.connecting import live
from ..services.operations import health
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
# Here, so that it answers under any host name, and while every thread of Django's is stuck.
_HEALTH_PATHS = ("/healthz", "/healthz/")
_WELL_FORMED_ID = re.compile(r"[A-Za-z0-9_.:+/=-]{1,128}")
_random = random.Random()  # Its own, so that no plug-in's seed makes ids repeat.


class Front:
    def __init__(self, django: App, mounts: Mapping[str, Mounted] = {}) -> None:
        """`mounts` are other surfaces that skip Django, by the start of their paths."""
        self._django = django
        self._mounts = mounts

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await _lifespan(receive, send)
        elif scope["type"] == "http":
            await self._answer(scope, receive, send)

    async def _answer(self, scope: Message, receive: Receive, send: Send) -> None:
        headers = {
            name.decode("latin1"): value.decode("latin1") for name, value in scope["headers"]
        }
        request_id, has_started = _request_id(headers), False
        logs.request_id.set(request_id)  # Each request is a task, with a context of its own.

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal has_started
            if not has_started:
                has_started = True
                own = (b"x-request-id", request_id.encode())
                message["headers"] = [*message.get("headers", ()), own]
            return send(message)

        try:
            await self._route(headers, scope, receive, send_with_id)
        except Refusal as refusal:
            await _refuse(send_with_id, refusal)
        except Exception:
            if has_started:
                raise  # The server logs it and cuts the connection, so half a reply is noticed.
            logger.exception("A request could not be handled")
            await _refuse(send_with_id, replies.Unexpected())

    async def _route(
        self, headers: Mapping[str, str], scope: Message, receive: Receive, send: Send
    ) -> None:
        body = await _read_body(headers, receive)
        if scope["path"] in _HEALTH_PATHS:
            await _report_health(send)
            return
        for prefix, mounted in self._mounts.items():
            if scope["path"].startswith(prefix):
                await mounted(headers, body, scope, _replay(body, receive), send)
                return
        for method, pattern, handler in _PATTERNS:
            if method == scope["method"] and (match := pattern.fullmatch(scope["path"])):
                request = calling.Incoming(headers, scope["query_string"].decode("latin1"), body)
                if reply := await handler(request, *match.groups()):
                    await replies.send_json(send, *reply)
                    return
        await self._django(_with_length(scope, len(body)), _replay(body, receive), send)


def _request_id(headers: Mapping[str, str]) -> str:
    given = headers.get("x-request-id")
    return given if given and _WELL_FORMED_ID.fullmatch(given) else _random.randbytes(12).hex()


async def _report_health(send: Send) -> None:
    found = await health.check()
    await replies.send_json(
        send, 200 if found.can_serve else 503, {"status": found.status, **asdict(found)}
    )


async def _lifespan(receive: Receive, send: Send) -> None:
    await receive()
    loop.adopt_running_loop()
    gc.freeze()  # What start-up has loaded never dies, so collections need not pause to walk it.
    # Calls under way hold thousands of objects, which the default of 2,000 would walk many times.
    gc.set_threshold(10_000, 1, 10)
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
    headers = {"content-type": problems.CONTENT_TYPE, **replies.headers_of(refusal)}
    await replies.send_json(send, refusal.status, problems.problem(refusal), headers)
