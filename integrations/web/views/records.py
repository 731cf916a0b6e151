from django.db.models import Value
from django.db.models.functions import Greatest, Lower, StrIndex, Substr
from django.http import HttpRequest, HttpResponse

from ...services import records
from ...services.access import Access, find
from .. import filters
from ..pages import data_set_page, paged, show
from ..schema_form.values import as_json

EXCERPT_LENGTH = 220
EXCERPT_LEAD = 60


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    source, query = filters.by_source(request, access), filters.query(request)
    chosen = source.chosen.pk if source.chosen else None
    rows = (
        records.listed(access, query=query, connection=chosen)
        .select_related("connection")
        .only("title", "external_id", "updated_at", "connection__name")
        .annotate(excerpt=_excerpt(query))
        .order_by("connection_id", "pk")
    )
    listing = paged(request, rows)
    return show(request, "records/index.html", page=listing, source=source, query=query)


@data_set_page("GET")
def detail(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    record = find(records.listed(access).select_related("connection"), pk)
    data = as_json(record.data or None)
    return show(request, "records/detail.html", record=record, data=data)


def _excerpt(query: str) -> Substr:
    """Around the first word searched for. The database cuts it, because a text can be huge."""
    if not query:
        return Substr("text", 1, EXCERPT_LENGTH)
    found_at = StrIndex(Lower("text"), Lower(Value(query.split()[0])))
    return Substr("text", Greatest(found_at - EXCERPT_LEAD, 1), EXCERPT_LENGTH)
