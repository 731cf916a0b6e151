from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from ...services.access import Access, find
from ...services.search import finder, indexer
from ...services.sync import deletions, records, runs
from .. import filters
from ..pages import PAGE_SIZE, came_from, data_set_page, go_to, show
from ..schema_form.values import as_json


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    source, query = filters.by_source(request, access), filters.query(request)
    chosen, offset = source.chosen.pk if source.chosen else None, _offset(request)
    if query:
        found = finder.search(access, query, connection=chosen, limit=PAGE_SIZE, offset=offset)
    else:
        listed = records.listed(access, connection=chosen).order_by("connection_id", "pk")
        found = finder.browse(access, listed, limit=PAGE_SIZE, offset=offset)
    context = _paging(found, offset)
    return show(request, "records/index.html", source=source, query=query, **context)


@data_set_page("GET")
def deleted(request: HttpRequest, access: Access) -> HttpResponse:
    source, offset = filters.by_source(request, access), _offset(request)
    rows = deletions.restorable(access).order_by("-deleted_at", "pk")
    if source.chosen:
        rows = rows.filter(connection=source.chosen)
    context = _paging(finder.browse(access, rows, limit=PAGE_SIZE, offset=offset), offset)
    days = runs.RESTORABLE_FOR.days
    return show(request, "records/deleted.html", source=source, days=days, **context)


@data_set_page("POST")
def restore(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    record = find(deletions.restorable(access).defer("text", "data"), pk)
    deletions.restore(access, record)
    indexer.wake()
    messages.success(request, f"Restored “{str(record)[:80]}”.")
    fallback = reverse("deleted-records", args=[access.data_set.slug])
    return go_to(request, came_from(request, fallback))


@data_set_page("GET")
def detail(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    record = find(records.listed(access).select_related("connection"), pk)
    data = as_json(record.data or None)
    return show(request, "records/detail.html", record=record, data=data)


def _offset(request: HttpRequest) -> int:
    number = request.GET.get("page", "")
    return max(int(number) - 1, 0) * PAGE_SIZE if number.isdecimal() and len(number) < 9 else 0


def _paging(found: finder.Found, offset: int) -> dict[str, Any]:
    """With no total, which would mean reading every match."""
    number = offset // PAGE_SIZE + 1
    return {
        "found": found,
        "first": offset + 1,
        "last": offset + len(found.hits),
        "previous": number - 1,
        "next": number + 1 if found.has_more else None,
    }
