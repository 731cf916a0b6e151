"""The routes that agents use on every step. They know no web framework, so they can skip Django."""

from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from ..models import Call
from ..services import bodies, gate, keys, toolboxes
from ..services.refusals import Invalid
from ..services.toolbox import Offer, Toolbox

_HTTP_STATUS: dict[str, int] = {Call.Status.DENIED: 403}


@dataclass(frozen=True)
class Incoming:
    headers: Mapping[str, str]  # names in lower case
    query: str
    body: bytes

    async def toolbox(self, slug: str) -> Toolbox:
        key = keys.from_header(self.headers.get("authorization", ""))
        return await toolboxes.for_key(key, slug)

    def flag(self, name: str) -> bool:
        value = parse_qs(self.query).get(name, ["false"])[-1].lower() if self.query else "false"
        if value not in ("true", "1", "false", "0"):
            raise Invalid.field(name, "Give true or false.")
        return value in ("true", "1")


Reply = tuple[int, Any]
Handler = Callable[..., Coroutine[Any, Any, Reply]]


async def resolve(request: Incoming, slug: str, type: str) -> Reply:
    toolbox = await request.toolbox(slug)
    if request.flag("all"):
        return 200, _listing([each.as_json() for each in await toolbox.resolve_all(type)])
    return 200, (await toolbox.resolve(type)).as_json()


async def call_by_type(request: Incoming, slug: str, type: str, tool: str) -> Reply:
    toolbox = await request.toolbox(slug)
    return await _call(request, toolbox, (await toolbox.resolve(type)).offer(tool))


async def list_tools(request: Incoming, slug: str) -> Reply:
    toolbox = await request.toolbox(slug)
    return 200, _listing([offer.as_json() for offer in await toolbox.offers()])


async def call_by_name(request: Incoming, slug: str, name: str) -> Reply:
    toolbox = await request.toolbox(slug)
    return await _call(request, toolbox, await toolbox.offer(name))


async def _call(request: Incoming, toolbox: Toolbox, offer: Offer) -> Reply:
    outcome = await gate.call(toolbox.access, offer, bodies.parse_object(request.body))
    return _HTTP_STATUS.get(outcome.call.status, 200), outcome.as_json()


def _listing(results: list[Any]) -> dict[str, Any]:
    return {"results": results, "next": None}
