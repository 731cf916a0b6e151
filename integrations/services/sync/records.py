"""Reading what has been synced, and which of it an agent's grants keep from it."""

from dataclasses import replace
from itertools import accumulate

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast, Coalesce, Length
from django.utils import timezone

from ...models import Connection, Grant, Policy, Record
from ..access import Access
from ..team import policies

TOOLS = ("search_records", "get_record")

# A page of whole records ends once it has this much text.
MAX_PAGE_CHARACTERS = 8_000_000


def listed(access: Access, *, connection: int | None = None) -> QuerySet[Record]:
    connections = access.connections()
    if connection is not None:
        connections = connections.filter(pk=connection)
    return Record.objects.filter(connection__in=connections, deleted_at=None)


def narrowed(access: Access, tools: tuple[str, ...] = TOOLS) -> Access:
    """The caller, without the connections on which all of these tools are denied."""
    if not any(tool in grant.tools for grant in access.grants for tool in tools):
        return access
    kept = [
        Grant(connection=connection)
        for connection in access.connections()
        if any(allows(access, connection, tool) for tool in tools)
    ]
    return replace(access, grants=tuple(kept))


def allows(access: Access, connection: Connection, tool: str) -> bool:
    """The narrowest grant that names the tool decides, as it does for any other."""
    covering = policies.covering(access.grants, connection)
    named = (grant.tools[tool] for grant in covering if tool in grant.tools)
    return Policy(next(named, Policy.ALLOW)) == Policy.ALLOW


def whole(pks: list[int]) -> list[Record]:
    """These records, in this order, up to the first that makes a reply too large."""
    data = Coalesce(Length(Cast("data", TextField())), 0)
    sizes = dict(Record.objects.filter(pk__in=pks).values_list("pk", Length("text") + data))
    totals = accumulate((sizes.get(pk, 0) for pk in pks), initial=0)
    kept = [pk for pk, before in zip(pks, totals, strict=False) if before < MAX_PAGE_CHARACTERS]
    found = Record.objects.in_bulk(kept)
    # One that was purged in between still holds its place, as a deleted one.
    return [found.get(pk) or Record(pk=pk, deleted_at=timezone.now()) for pk in kept]
