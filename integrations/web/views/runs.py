from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from ...models import Run
from ...services.access import Access, find
from ...services.connecting import connections
from ...services.sync import deletions, runs
from ..filters import Filters, any_or
from ..pages import came_from, conflict_as_message, data_set_page, done, show
from ..paging import paged


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    filters = Filters(request)
    source = filters.one_of(connections.sources(access), access.connections())
    status = filters.choice("status", "Status", any_or(Run.Status.choices))
    rows = runs.matching(access, connection=source.pk if source else None, status=status)
    page = paged(
        request, rows.defer("skipped_items").prefetch_related("connection").order_by("-pk")
    )
    return show(request, "runs/index.html", page=page, source=source, filters=filters)


@data_set_page("GET")
def detail(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    run = find(runs.listed(access), pk)
    restorable = deletions.restorable_of_run(access, run).count() if run.deleted else 0
    return show(request, "runs/detail.html", run=run, restorable=restorable)


@data_set_page("GET")
def progress(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    run = find(runs.listed(access), pk)
    return show(request, "runs/progress_reply.html", run=run, on_card="card" in request.GET)


@data_set_page("POST")
def dry_run(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    # Full, because only a complete listing shows what would be deleted.
    run = runs.request(access, find(connections.listed(access), pk), full=True, dry_run=True)
    return redirect("run", access.data_set.slug, run.pk)


@data_set_page("POST")
def cancel(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    run = find(runs.listed(access), pk)
    # It may have ended by itself a moment ago.
    with conflict_as_message(request, messages.INFO):
        runs.cancel(access, run)
        messages.success(request, f"{run} is cancelled. What it had stored stays.")
    return redirect(came_from(request, reverse("run", args=[access.data_set.slug, pk])))


@data_set_page("POST")
def restore(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    count = deletions.restore_run(access, find(runs.listed(access), pk))
    message = "1 record is restored." if count == 1 else f"{count:,} records are restored."
    return done(request, message, access, "run", pk)


@data_set_page("POST")
def confirm_deletions(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    deletions.confirm(access, find(runs.listed(access), pk))
    return done(request, "The records are deleted.", access, "run", pk)
