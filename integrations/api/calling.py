"""The routes that agents use on every step. They know no web framework, so they can skip Django."""

import re
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, quote

from django.conf import settings

from ..models import Call
from ..services import bodies
from ..services.calling import calls, gate, toolboxes
from ..services.calling.toolbox import Offer, Resolved, Toolbox
from ..services.refusals import Invalid
from ..services.team import keys

_HTTP_STATUS: dict[str, int] = {Call.Status.PENDING: 202, Call.Status.DENIED: 403}


@dataclass(frozen=True)
class Incoming:
    headers: Mapping[str, str]  # names in lower case
    query: str
    body: bytes

    async def toolbox(self, slug: str) -> Toolbox:
        key = keys.from_header(self.headers.get("authorization", ""))
        return await toolboxes.for_key(key, slug)

    def parameter(self, name: str) -> str:
        return parse_qs(self.query).get(name, [""])[-1] if self.query else ""

    def flag(self, name: str) -> bool:
        value = self.parameter(name).lower()
        if value not in ("true", "1", "false", "0", ""):
            raise Invalid.field(name, "Give true or false.")
        return value in ("true", "1")


Reply = tuple[int, Any]
Handler = Callable[..., Coroutine[Any, Any, Reply | None]]


async def resolve(request: Incoming, slug: str, type: str) -> Reply:
    toolbox = await request.toolbox(slug)
    if request.flag("all"):
        page = await toolbox.page(type, request.parameter("before"))
        return _listing(*page, f"{slug}/resolve/{quote(type)}/?all=true&")
    return 200, (await toolbox.resolve(type)).as_json()


async def call_by_type(request: Incoming, slug: str, type: str, tool: str) -> Reply:
    toolbox = await request.toolbox(slug)
    return await _call(request, toolbox, (await toolbox.resolve(type)).offer(tool))


async def list_tools(request: Incoming, slug: str) -> Reply:
    toolbox = await request.toolbox(slug)
    return _listing(*await toolbox.page_of_offers(request.parameter("before")), f"{slug}/tools/?")


async def call_by_name(request: Incoming, slug: str, name: str) -> Reply:
    toolbox = await request.toolbox(slug)
    return await _call(request, toolbox, await toolbox.offer(name))


async def wait_if_asked(request: Incoming, slug: str, id: str) -> None:
    """Hold `calls/{id}/?wait=` here, where waiting costs no thread. DRF then answers it."""
    if seconds := request.parameter("wait"):
        if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", seconds):
            raise Invalid.field("wait", "Give a number of seconds.")
        await calls.wait((await request.toolbox(slug)).access, id, float(seconds))


async def _call(request: Incoming, toolbox: Toolbox, offer: Offer) -> Reply:
    if request.query:
        _refuse_arguments_in(request.query, offer)
    arguments, key = bodies.parse_object(request.body), request.headers.get("idempotency-key", "")
    outcome = await gate.call(toolbox.access, offer, arguments, Call.Via.REST, key)
    return _HTTP_STATUS.get(outcome.call.status, 200), outcome.as_json()


def _refuse_arguments_in(query: str, offer: Offer) -> None:
    """Ignoring one would run another call than the one that was meant."""
    if names := parse_qs(query).keys() & offer.spec.input_schema.get("properties", {}).keys():
        advice = ["Send it in the body, which is a JSON object, and not in the address."]
        raise Invalid.fields(dict.fromkeys(sorted(names), advice))


def _listing(rows: Sequence[Offer | Resolved], before: str | None, route: str) -> Reply:
    following = before and f"{settings.PUBLIC_URL}/api/v1/data-sets/{route}before={before}"
    return 200, {"results": [row.as_json() for row in rows], "next": following}
