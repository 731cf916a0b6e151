from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from ...services import listing
from ...services.access import Access, find
from ...services.connecting import connections
from ...services.search import finder
from ...services.sync import deletions, records, runs
from .. import paging
from ..display import markdown
from ..filters import Filters
from ..forms.schema.values import as_json
from ..pages import came_from, data_set_page, go_to, show
from ..paging import PAGE_SIZE


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    filters, start = Filters(request), paging.offset(request)
    query = filters.search("Search records", "Words in the title or text")
    source = filters.one_of(connections.sources(access), access.connections())
    chosen = source.pk if source else None
    if query:
        found = finder.search(access, query, connection=chosen, limit=PAGE_SIZE, offset=start)
    else:
        listed = records.listed(access, connection=chosen).order_by("pk")
        found = finder.browse(access, listed, limit=PAGE_SIZE, offset=start)
    return show(
        request,
        "records/index.html",
        page=paging.at(request, found.hits, start, found.has_more),
        is_catching_up=found.is_catching_up,
        filters=filters,
        source=source,
        query=query,
    )


@data_set_page("GET")
def deleted(request: HttpRequest, access: Access) -> HttpResponse:
    filters, start = Filters(request), paging.offset(request)
    query = filters.search("Search deleted records", "Words in the title or id")
    source = filters.one_of(connections.sources(access), access.connections())
    rows = deletions.restorable(access, connection=source.pk if source else None)
    rows = listing.containing(rows, query, "title", "external_id").order_by("-deleted_at", "-pk")
    found = finder.browse(access, rows, limit=PAGE_SIZE, offset=start)
    page, days = paging.at(request, found.hits, start, found.has_more), runs.RESTORABLE_FOR.days
    return show(request, "records/deleted.html", page=page, filters=filters, days=days)


@data_set_page("POST")
def restore(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    record = find(deletions.restorable(access).defer("text", "data"), pk)
    deletions.restore(access, record)
    messages.success(request, f"Restored “{str(record)[:80]}”.")
    fallback = reverse("deleted-records", args=[access.data_set.slug])
    return go_to(request, came_from(request, fallback))


@data_set_page("GET")
def detail(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    record = find(records.listed(access).select_related("connection"), pk)
    data = as_json(record.data or None)
    is_exact = "exact" in request.GET
    html = None if is_exact else markdown.rendered(record.text)
    return show(
        request, "records/detail.html", record=record, data=data, html=html, is_exact=is_exact
    )
