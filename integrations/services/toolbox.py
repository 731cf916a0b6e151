"""What one caller may use in one data set. Each part is worked out once, when first asked for."""

import asyncio
import hashlib
import re
from dataclasses import dataclass
from typing import Any

from ..models import Connection
from ..registry import registry
from ..sdk.introspection import ToolSpec
from . import live
from .access import Access
from .live import Live
from .refusals import NotFound

MAX_TOOL_NAME_LENGTH = 48


@dataclass(frozen=True)
class Offer:
    """A tool of a connection, as one caller has it."""

    name: str
    connection: Connection
    live: Live
    spec: ToolSpec

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "connection": self.connection.pk,
            "tool": self.spec.name,
            "description": self.spec.description,
            "input_schema": self.spec.input_schema,
            "writes": self.spec.options.writes,
            "use_cases": self.spec.options.use_cases,
        }


@dataclass(frozen=True)
class Resolved:
    """A usable connection with its offers, by the tools' own names."""

    connection: Connection
    live: Live
    offers: dict[str, Offer]

    def offer(self, tool: str) -> Offer:
        if tool not in self.offers:
            known = ", ".join(list(self.offers)[:30]) or "none"
            raise NotFound(f"{self.connection} has no such tool for you. Its tools: {known}.")
        return self.offers[tool]

    def as_json(self) -> dict[str, Any]:
        entry = self.live.settings.entry
        return {
            "id": self.connection.pk,
            "name": self.connection.name,
            "slug": self.connection.slug,
            "status": self.connection.status,
            "integration": entry.id,
            "integration_type": entry.type_id,
            "tools": [offer.as_json() for offer in self.offers.values()],
        }


class Toolbox:
    def __init__(self, access: Access) -> None:
        """This reads the database. Nothing after it does."""
        self.access = access
        active = access.connections().filter(status=Connection.Status.ACTIVE)
        self._by_slug = {connection.slug: connection for connection in active.order_by("-pk")}
        self._resolved: dict[int, Resolved | None] = {}
        self._by_type: dict[str, Resolved] = {}

    async def resolve(self, type_id: str) -> Resolved:
        """The connection of that type that was added last."""
        type_id = _known_type(type_id)
        if type_id not in self._by_type:
            for connection in self._connections(type_id):
                if resolved := await self._open(connection):
                    self._by_type[type_id] = resolved
                    break
            else:
                raise NotFound(f"You have no active connection of the type {type_id!r}.")
        return self._by_type[type_id]

    async def resolve_all(self, type_id: str | None = None) -> list[Resolved]:
        connections = self._connections(type_id and _known_type(type_id))
        return [resolved for each in connections if (resolved := await self._open(each))]

    async def offers(self) -> list[Offer]:
        return [offer for each in await self.resolve_all() for offer in each.offers.values()]

    async def offer(self, name: str) -> Offer:
        connection = self._by_slug.get(name.partition("_")[0])
        resolved = await self._open(connection) if connection else None
        for offer in resolved.offers.values() if resolved else ():
            if offer.name == name:
                return offer
        raise NotFound("You have no tool of that name. The list of tools gives those you have.")

    def _connections(self, type_id: str | None) -> list[Connection]:
        return [
            connection
            for connection in self._by_slug.values()
            if (entry := connection.entry) and (type_id is None or type_id in entry.types)
        ]

    async def _open(self, connection: Connection) -> Resolved | None:
        if connection.pk not in self._resolved:
            self._resolved[connection.pk] = await asyncio.to_thread(_resolve, connection)
        return self._resolved[connection.pk]


def _resolve(connection: Connection) -> Resolved | None:
    if (ready := live.of(connection)) is None:
        return None
    offers = {
        spec.name: Offer(tool_name(connection.slug, spec.name), connection, ready, spec)
        for spec in ready.tools()
    }
    return Resolved(connection, ready, offers)


def _known_type(spelling: str) -> str:
    if (type_id := registry().find_type(spelling)) is None:
        known = ", ".join(sorted(registry().types))
        raise NotFound(f"There is no such integration type. The types are: {known}.")
    return type_id


def tool_name(slug: str, tool: str) -> str:
    """A name that every model provider accepts, and that no other tool of the data set has."""
    exact = f"{slug}_{tool}"
    safe = re.sub("[^a-zA-Z0-9_-]", "_", exact)
    if safe == exact and len(exact) <= MAX_TOOL_NAME_LENGTH:
        return exact
    suffix = hashlib.sha256(tool.encode(errors="replace")).hexdigest()[:8]
    return f"{safe[: MAX_TOOL_NAME_LENGTH - 9]}_{suffix}"
