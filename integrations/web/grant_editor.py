"""An agent's grants as the page shows them, and a posted page of policies as changes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Q
from django.http import QueryDict

from ..models import Agent, Connection, Grant, Policy
from ..registry import registry
from ..services import listing, loop
from ..services.access import Access
from ..services.calling import record_tools, toolboxes
from ..services.team import grants, policies
from ..services.team.grants import CoveredTool
from . import filters
from .forms import input_key

CHOICES = {"": "Default", **dict(Policy.choices)}


def widest_first(agent: Agent) -> list[Grant]:
    rows = agent.grants.select_related("connection")
    return sorted(rows, key=lambda grant: (grant.connection_id or 0, grant.integration_type))


def type_name(type_id: str) -> str:
    cls = registry().types.get(type_id)
    own = vars(cls) if cls else {}
    return str(own.get("NAME") or own.get("INTEGRATION_TYPE_NAME") or type_id)


def targets_left(
    connections: Iterable[Connection], held: list[Grant]
) -> dict[str, list[tuple[str, str]]]:
    """What could still be granted, of these connections or wider, as groups of options."""
    types = {grant.integration_type for grant in held if not grant.connection_id}
    named = {grant.connection_id for grant in held}
    return {
        "Connections": [(f"connection:{c.pk}", c.name) for c in connections if c.pk not in named],
        "Types, with future connections": [
            (f"type:{id}", type_name(id)) for id in sorted(registry().types.keys() - types)
        ],
        "Everything": [] if "" in types else [("all", "The whole data set")],
    }


class Standing:
    """What the agent has now, asked of the same toolbox that serves its calls."""

    def __init__(self, agent: Agent, connections: Iterable[Connection | None]) -> None:
        self._toolbox = loop.run(toolboxes.for_agent(agent.pk))
        usable = loop.run(self._toolbox.resolve_these([c.pk for c in set(connections) if c]))
        self._offers = {each.connection.pk: each.offers for each in usable}

    def on(self, connection: Connection) -> dict[str, Any]:
        offers = self._offers.get(connection.pk)
        return {
            "connection": connection,
            "is_granted": bool(self._covering(connection)),
            "is_usable": offers is not None,
            "counts": Counter(offer.policy.value for offer in (offers or {}).values()),
        }

    def of(self, tool: CoveredTool) -> str:
        if not (tool.connection and tool.settings):
            return "not_connected"
        if offer := self._offers.get(tool.connection.pk, {}).get(tool.spec.name):
            return offer.policy
        policy = policies.decide(self._covering(tool.connection), tool.settings, tool.spec)
        return policy if policy == Policy.DENY or _reads_stored_data(tool) else "unavailable"

    def _covering(self, connection: Connection) -> list[Grant]:
        return policies.covering(self._toolbox.access.grants, connection)


def _reads_stored_data(tool: CoveredTool) -> bool:
    """Such a tool is Tidegate's own: it works while its connection is down, and never asks."""
    return tool.spec is record_tools.SPECS.get(tool.spec.name)


@dataclass
class Row:
    """A tool's name in a grant. A wide grant covers one name on several connections."""

    grant: Grant
    name: str
    # Empty for a policy whose provider is down, or no longer lists the tool.
    tools: list[CoveredTool] = field(default_factory=list)
    typed: str | None = None
    reason: str = ""
    errors: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return input_key(self.name)

    @property
    def saved(self) -> str:
        return str(self.grant.tools.get(self.name, ""))

    @property
    def chosen(self) -> str:
        return self.saved if self.typed is None else self.typed

    @property
    def choices(self) -> dict[str, str]:
        never_asks = any(map(_reads_stored_data, self.tools))
        return {
            key: label for key, label in CHOICES.items() if not (never_asks and key == Policy.ASK)
        }

    @property
    def description(self) -> str:
        return self.tools[0].spec.description if self.tools else ""

    @property
    def writes(self) -> bool:
        return any(tool.spec.options.writes for tool in self.tools)

    @property
    def can_run_unattended(self) -> bool:
        return all(tool.can_run_unattended for tool in self.tools)

    @property
    def exception(self) -> dict[str, Any] | None:
        if not (recorded := self.grant.exceptions.get(self.name)):
            return None
        has_lapsed = any(
            tool.settings and not policies.has_exception(self.grant, tool.settings, tool.spec)
            for tool in self.tools
        )
        return {**recorded, "at": datetime.fromisoformat(recorded["at"]), "has_lapsed": has_lapsed}


def rows_of(access: Access, grant: Grant, shown: Iterable[Connection]) -> list[Row]:
    """Of the other connections, only enough are opened to give every tool a row."""
    providers = [entry.id for entry in registry().integrations.values() if entry.provides_tools]
    sample = Q(pk=grant.connection_id)
    if not grant.connection_id:
        ids = access.connections().filter(integration__in=providers).values_list("pk", flat=True)
        sample = Q(pk__in=[*ids, *(each.pk for each in shown)]) | listing.newest_of_each_kind(
            access
        )
    rows = {name: Row(grant, name) for name in grant.tools}
    for tool in grants.covered_tools(listing.within(access, sample), grant):
        rows.setdefault(tool.spec.name, Row(grant, tool.spec.name)).tools.append(tool)
    return [rows[name] for name in sorted(rows)]


def narrowed(rows: Iterable[Row], query: str, only: str) -> list[Row]:
    return [
        row
        for row in rows
        if {"writes": row.writes, "set": row.saved}.get(only, True)
        and filters.matches(query, row.name, row.description, *(t.owner for t in row.tools))
    ]


def read(rows: Iterable[Row], posted: QueryDict) -> tuple[dict[str, str], dict[str, str]]:
    """The policies that the person changed, and their reasons for exceptions.

    Only changes count, so other pages' tools, and what someone else saved meanwhile, are kept.
    """
    changes, reasons = {}, {}
    for row in rows:
        if (typed := posted.get(f"policy:{row.key}")) is None:
            continue
        row.reason = posted.get(f"reason:{row.key}", "").strip()
        if row.reason and typed == Policy.ALLOW:
            reasons[row.name] = row.reason
        if row.name in reasons or typed != posted.get(f"was:{row.key}"):
            changes[row.name] = row.typed = typed
    return changes, reasons


def place(rows: Iterable[Row], errors: Mapping[str, list[str]]) -> None:
    for row in rows:
        # The service shortens a long name.
        paths = (f"{kind}.{row.name[:100]}" for kind in ("tools", "exceptions"))
        row.errors = [message for path in paths for message in errors.get(path, [])]
