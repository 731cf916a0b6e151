"""Reading what has been synced, and which of it an agent's grants keep from it."""

from itertools import accumulate

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast, Coalesce, Length
from django.utils import timezone

from ...models import Connection, Policy, Record
from ...registry import registry
from .. import listing
from ..access import Access
from ..team import policies

TOOLS = ("search_records", "get_record")

# A page of whole records ends once it has this much text.
MAX_PAGE_CHARACTERS = 8_000_000


def listed(access: Access, *, connection: int | None = None) -> QuerySet[Record]:
    return readable(access, connection).filter(deleted_at=None)


def readable(access: Access, connection: int | None = None) -> QuerySet[Record]:
    """Deleted ones too."""
    if connection is None and access.sees_everything:
        return Record.objects.filter(data_set=access.data_set)
    return listing.of_connections(Record.objects.all(), access.connections(), connection)


def narrowed(access: Access, tools: tuple[str, ...] = TOOLS) -> Access:
    """The caller, without the connections on which all of these tools are denied."""
    if not any(tool in grant.tools for grant in access.grants for tool in tools):
        return access

    def is_open(connection: Connection) -> bool:
        return any(allows(access, connection, tool) for tool in tools)

    # Only a connection with a policy of its own can differ from others of its integration.
    named = [g.connection_id for g in access.grants if g.connection_id and g.tools.keys() & tools]
    own = access.connections().filter(pk__in=named).only("integration", "data_set")
    installed = list(registry().integrations)
    usual = Q(integration__in=[each for each in installed if is_open(Connection(integration=each))])
    if is_open(Connection()):
        usual |= ~Q(integration__in=installed)
    kept = [each.pk for each in own if is_open(each)]
    return listing.within(access, (usual & ~Q(pk__in=named)) | Q(pk__in=kept))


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
