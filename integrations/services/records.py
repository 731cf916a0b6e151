"""Reading what has been synced."""

from django.db.models import Q, QuerySet

from ..models import Record
from .access import Access
from .plain import storable


def listed(access: Access, *, query: str = "", connection: int | None = None) -> QuerySet[Record]:
    connections = access.connections()
    if connection is not None:
        connections = connections.filter(pk=connection)
    records = Record.objects.filter(connection__in=connections, deleted_at=None)
    for word in storable(query[:500]).split()[:20]:
        records = records.filter(Q(title__icontains=word) | Q(text__icontains=word))
    return records
