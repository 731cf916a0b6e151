"""What one caller may use in one data set. Each part is worked out once, when first asked for."""

import asyncio
import hashlib
import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import F, QuerySet

from ...models import Connection, Policy
from ...registry import registry
from ...sdk import IntegrationError
from ...sdk.introspection import ToolSpec
from .. import loop
from ..access import Access
from ..boundary import invoke
from ..connecting import configured, live, stored
from ..connecting.live import Live
from ..plain import json_text, storable
from ..refusals import Conflict, Invalid, NotFound
from ..team import policies
from . import catalogues, record_tools

MAX_TOOL_NAME_LENGTH = 48
PAGE_CONNECTIONS = 100
# The first words of Tidegate's own tools, which no connection may have as its slug.
RESERVED_SLUGS = ("call", "describe", "get", "read", "search", "wait")
# Longer than reading all of a connection's references can take.
_OPEN_SECONDS = 120
# How many of a type are read to resolve it, before all of them are.
_NEWEST = 3


class Misconfigured(Conflict):
    kind = "config"


@dataclass(frozen=True)
class Offer:
    """A tool of a connection, as one caller has it."""

    name: str
    connection: Connection
    live: Live
    spec: ToolSpec
    policy: Policy

    @cached_property
    def pin(self) -> str:
        return policies.pin(self.live.settings, self.spec)

    @cached_property
    def mirrors_arguments(self) -> bool:
        """Whether its schema may ask an MCP client to repeat an argument in a header."""
        return "x-mcp-header" in json_text(self.spec.input_schema)

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "connection": self.connection.pk,
            "tool": self.spec.name,
            "description": self.spec.description,
            "input_schema": self.spec.input_schema,
            "writes": self.spec.options.writes,
            "policy": self.policy,
            "undoable": self.spec.undo_method is not None,
            "use_cases": self.spec.options.use_cases,
        }


@dataclass(frozen=True)
class Resolved:
    """A usable connection with its offers, by the tools' own names."""

    connection: Connection
    live: Live
    offers: dict[str, Offer]

    @cached_property
    def by_full_name(self) -> dict[str, Offer]:
        return {offer.name: offer for offer in self.offers.values()}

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
            "skill": entry.skill,
            "tools": [offer.as_json() for offer in self.offers.values()],
        }


class Toolbox:
    def __init__(self, access: Access) -> None:
        self.access = access
        # Read as they are needed, because every change drops every toolbox.
        self._found: dict[Hashable, list[Connection]] = {}
        self._resolved: dict[int, Resolved | None] = {}
        self._opening: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._with_references: set[int] = set()
        self._record_offers: dict[str, Offer] | None = None

    async def resolve(self, type_id: str) -> Resolved:
        """The connection of that type that was added last."""
        type_id = _known_type(type_id)
        for limit in (_NEWEST, None):
            for connection in await self._of_type(type_id, limit):
                if resolved := await self._open(connection):
                    return resolved
                await self._blame_references(connection)
        raise NotFound(f"You have no active connection of the type {type_id!r}.")

    async def connection(self, pk: int | None) -> Resolved | None:
        found = await self._one("pk", pk)
        return await self._open(found) if found else None

    async def resolve_all(self, type_id: str | None = None) -> list[Resolved]:
        connections = await self._of_type(type_id and _known_type(type_id), None)
        return [resolved for each in connections if (resolved := await self._open(each))]

    async def page(
        self, type_id: str | None = None, before: str = ""
    ) -> tuple[list[Resolved], str | None]:
        """A part of `resolve_all`, and the `before` that gives the next."""
        type_id, limit = type_id and _known_type(type_id), PAGE_CONNECTIONS + 1
        if not before:
            found = await self._of_type(type_id, limit)
        elif re.fullmatch("[0-9]{1,18}", before):
            found = await loop.in_database(self._newest_first, type_id, limit, int(before))
        else:
            raise Invalid.field("before", "Use what the last page gave for the next.")
        shown = found[:PAGE_CONNECTIONS]
        usable = [resolved for each in shown if (resolved := await self._open(each))]
        return usable, str(shown[-1].pk) if len(found) == limit else None

    async def page_of_offers(self, before: str = "") -> tuple[list[Offer], str | None]:
        usable, following = await self.page(before=before)
        offers = [offer for each in usable for offer in each.offers.values()]
        return offers if before else [*offers, *(await self._own_offers()).values()], following

    async def resolve_these(self, pks: list[int]) -> list[Resolved]:
        """Those that are usable, in that order."""
        if unread := [pk for pk in pks if ("pk", pk) not in self._found]:
            found = await loop.in_database(lambda: list(self.active().filter(pk__in=unread)))
            self._found |= {("pk", each.pk): [each] for each in found}
        connections = [each for pk in pks for each in self._found.get(("pk", pk), [])]
        return [resolved for each in connections if (resolved := await self._open(each))]

    async def offers(self) -> list[Offer]:
        offers = [offer for each in await self.resolve_all() for offer in each.offers.values()]
        return [*offers, *(await self._own_offers()).values()]

    async def offer(self, name: str) -> Offer:
        if name in record_tools.SPECS and name in (own := await self._own_offers()):
            return own[name]
        connection = await self._one("slug", name.partition("_")[0])
        resolved = await self._open(connection) if connection else None
        if resolved and name in resolved.by_full_name:
            return resolved.by_full_name[name]
        if connection and not resolved:
            await self._blame_references(connection)
        if resolved and (known := ", ".join(list(resolved.by_full_name)[:30])):
            raise NotFound(f"You have no tool of that name now. That connection's are: {known}.")
        raise NotFound(
            "You have no tool of that name now. A name starts with its connection's slug, and the "
            "list of tools gives those you have. A connection that is paused, down or waiting for "
            "authorization has none."
        )

    def active(self) -> QuerySet[Connection]:
        return self.access.connections().filter(status=Connection.Status.ACTIVE)

    async def _one(self, column: str, value: str | int | None) -> Connection | None:
        if (column, value) not in self._found:
            rows = self.active().filter(**{column: storable(value)})
            found = await loop.in_database(lambda: list(rows))
            if not found:
                return None  # Not kept, or made-up names would fill the memory.
            self._found[column, value] = found
        return self._found[column, value][0]

    async def _of_type(self, type_id: str | None, limit: int | None) -> list[Connection]:
        if (key := ("type", type_id, limit)) not in self._found:
            self._found[key] = await loop.in_database(self._newest_first, type_id, limit)
        return self._found[key]

    def _newest_first(
        self, type_id: str | None, limit: int | None, before: int | None = None
    ) -> list[Connection]:
        entries = registry().integrations.values()
        kinds = [entry.id for entry in entries if type_id is None or type_id in entry.types]
        rows = self.active().filter(integration__in=kinds)
        rows = rows if before is None else rows.filter(pk__lt=before)
        if limit and type_id and len(kinds) > 1:
            # "+ 0" keeps the database from going through all connections in the order of ids.
            newest = rows.order_by((F("pk") + 0).desc()).values("pk")[:limit]
            rows = Connection.objects.filter(pk__in=newest)
        return list(rows.order_by("-pk")[:limit])

    async def _own_offers(self) -> dict[str, Offer]:
        if self._record_offers is None:
            nowhere, own = record_tools.own_connection(), record_tools.OwnLive(self.access)
            self._record_offers = {
                name: Offer(name, nowhere, own, record_tools.SPECS[name], Policy.ALLOW)
                for name in await loop.in_database(record_tools.names_for, self.access)
            }
        return self._record_offers

    async def _open(self, connection: Connection) -> Resolved | None:
        if self._is_unopened(connection):
            # After a change, all callers arrive here together. One does the work.
            async with self._opening[connection.pk]:
                if self._is_unopened(connection):
                    if not await asyncio.to_thread(stored.references_of, connection):
                        return await self._open_anew(connection)
                    self._with_references.add(connection.pk)
        if connection.pk in self._with_references:
            # A reference's value changes without the revision, so it is read for each use.
            return await self._open_anew(connection)
        return self._kept_fresh(self._resolved[connection.pk])

    def _is_unopened(self, connection: Connection) -> bool:
        return connection.pk not in self._resolved and connection.pk not in self._with_references

    async def _open_anew(self, connection: Connection) -> Resolved | None:
        ready = await invoke(live.offered, {"connection": connection}, _OPEN_SECONDS)
        resolved = self._resolved.get(connection.pk)
        if resolved is None or resolved.live is not ready:
            resolved = await self._resolve(connection, ready) if ready else None
            self._resolved[connection.pk] = resolved
        return self._kept_fresh(resolved)

    async def _blame_references(self, connection: Connection) -> None:
        """Some settings are not valid at all without a reference's value, and so give no tools."""
        if connection.pk in self._with_references:
            try:
                await invoke(configured.load, {"connection": connection}, _OPEN_SECONDS)
            except IntegrationError as error:
                raise Misconfigured(error.message) from None

    def _kept_fresh(self, resolved: Resolved | None) -> Resolved | None:
        # Listing would fail without a reference's value, and take the tools away.
        if resolved and resolved.live.is_usable:
            catalogues.refresh_if_stale(resolved.connection, resolved.live)
        return resolved

    async def _resolve(self, connection: Connection, ready: Live) -> Resolved:
        specs = await asyncio.to_thread(ready.tools)
        if connection.catalogue_digest:
            specs = [*await loop.in_database(catalogues.specs, connection, ready), *specs]
        grants = policies.covering(self.access.grants, connection)
        offers = {
            spec.name: Offer(tool_name(connection.slug, spec.name), connection, ready, spec, policy)
            for spec in specs
            if (policy := policies.decide(grants, ready.settings, spec)) != Policy.DENY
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
