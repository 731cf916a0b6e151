from django.http import HttpRequest, HttpResponse

from ...services import deletions, runs
from ...services.access import Access, find
from .. import filters
from ..pages import data_set_page, done, paged, show


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    source = filters.by_source(request, access)
    rows = runs.listed(access).defer("skipped_items").order_by("-pk")
    if source.chosen:
        rows = rows.filter(connection=source.chosen)
    return show(request, "runs/index.html", page=paged(request, rows), source=source)


@data_set_page("GET")
def detail(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    return show(request, "runs/detail.html", run=find(runs.listed(access), pk))


@data_set_page("GET")
def progress(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    return show(request, "runs/progress_reply.html", run=find(runs.listed(access), pk))


@data_set_page("POST")
def confirm_deletions(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    deletions.confirm(access, find(runs.listed(access), pk))
    return done(request, "The records are deleted.", access, "run", pk)
