"""Narrowing a list to one connection, or to what was searched for."""

from dataclasses import dataclass

from django.http import HttpRequest

from ..models import Connection
from ..services.access import Access, find
from ..services.connecting import connections
from ..services.plain import storable


@dataclass(frozen=True)
class ConnectionFilter:
    choices: list[Connection]
    chosen: Connection | None


def by_source(request: HttpRequest, access: Access) -> ConnectionFilter:
    rows = connections.listed(access).only("name", "integration", "status", "data_set")
    pk = request.GET.get("connection")
    # One whose plug-in is missing may still have records.
    choices = [each for each in rows.order_by("name") if not each.entry or each.entry.syncs]
    return ConnectionFilter(choices, find(rows, pk) if pk else None)


def query(request: HttpRequest) -> str:
    return str(storable(request.GET.get("q", ""))).strip()


def matches(query: str, *texts: str) -> bool:
    """Whether every word searched for is somewhere in the texts."""
    whole = " ".join(texts).casefold()
    return all(word in whole for word in query.casefold().split())
