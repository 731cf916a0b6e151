"""Narrowing lists, in ways that stay quick when they are long."""

import re
from dataclasses import dataclass, field

from django.db.models import Exists, Max, Model, OuterRef, Q, QuerySet

from ..models import Connection
from .access import Access
from .plain import storable

FEW_CONNECTIONS = 50


@dataclass(frozen=True)
class _Part(Access):
    only: Q = field(default_factory=Q)

    @property
    def sees_everything(self) -> bool:
        return False

    def connections(self) -> QuerySet[Connection]:
        whole = Access(self.caller, self.data_set, self.role, self.grants)
        return whole.connections().filter(self.only)


def within(access: Access, only: Q) -> Access:
    """The caller, seeing only some of their connections."""
    only = access.only & only if isinstance(access, _Part) else only
    return _Part(access.caller, access.data_set, access.role, access.grants, only)


def newest_of_each_kind(access: Access) -> Q:
    """One active connection of each integration."""
    active = access.connections().filter(status=Connection.Status.ACTIVE)
    return Q(
        pk__in=list(
            active.values("integration").annotate(newest=Max("pk")).values_list("newest", flat=True)
        )
    )


def of_connections[Row: Model](
    rows: QuerySet[Row], connections: QuerySet[Connection], chosen: int | None = None
) -> QuerySet[Row]:
    """A few connections' rows are gathered and sorted. Those of many are met in their order."""
    if chosen is not None:
        connections = connections.filter(pk=chosen)
    ids = list(connections.values_list("pk", flat=True)[: FEW_CONNECTIONS + 1])
    if len(ids) <= FEW_CONNECTIONS:
        return rows.filter(connection__in=ids)
    return rows.filter(Exists(connections.filter(pk=OuterRef("connection_id"))))


def containing[Row: Model](rows: QuerySet[Row], query: str, *fields: str) -> QuerySet[Row]:
    """Those that have each word, in any case, in one of the fields."""
    return rows.filter(*(has_word(word, *fields) for word in words_of(query)))


def words_of(query: str) -> list[str]:
    return str(storable(query[:500])).split()[:20]


def has_word(word: str, *fields: str) -> Q:
    lookup = "icontains"
    if not word.isascii():  # The databases may know the case of ASCII letters only.
        cases = ("|".join(map(re.escape, (each, each.lower(), each.upper()))) for each in word)
        lookup, word = "regex", "".join(f"(?:{each})" for each in cases)
    return Q(*[(f"{name}__{lookup}", word) for name in fields], _connector=Q.OR)
