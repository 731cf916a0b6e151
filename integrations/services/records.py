"""Reading what has been synced, and which of it an agent's grants keep from it."""

from dataclasses import replace

from django.db.models import QuerySet

from ..models import Connection, Grant, Policy, Record
from . import policies
from .access import Access

TOOLS = ("search_records", "get_record")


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
