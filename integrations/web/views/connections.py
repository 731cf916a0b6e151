"""The list of connections and its buttons."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from ...models import Connection, Role
from ...registry import registry
from ...services.access import Access, find
from ...services.calling import catalogues
from ...services.connecting import connections, verification
from ...services.sync import runs
from ..filters import Filters, any_or
from ..pages import came_from, data_set_page, done, go_to, is_htmx, show
from ..paging import paged

_STORED_STATUSES = [
    (status.value, status.label)
    for status in Connection.Status
    if status not in (Connection.Status.NEEDS_SETTINGS, Connection.Status.UNAVAILABLE)
]


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    filters = Filters(request)
    rows = connections.listed(
        access,
        query=filters.search("Search connections", "Words in the name"),
        integration=filters.choice("integration", "Integration", any_or(_integrations(access))),
        status=filters.choice("status", "Status", any_or(_STORED_STATUSES)),
    )
    page = paged(request, rows.order_by("-pk"))
    provided = catalogues.summaries(list(page))
    cards = [(row, provided.get(row.connection.pk)) for row in connections.describe(list(page))]
    return show(request, "connections/index.html", page=page, rows=cards, filters=filters)


def _integrations(access: Access) -> list[tuple[str, str]]:
    installed = registry().integrations
    used = access.connections().values_list("integration", flat=True).distinct()
    named = [(id, installed[id].name if id in installed else id) for id in used]
    return sorted(named, key=lambda option: option[1].casefold())


@data_set_page("POST")
def test(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    connection = find(connections.listed(access), pk)
    verification.verify(access, connection)
    if not connections.listed(access).filter(pk=pk, status=connection.status).exists():
        # A refused renewal changes the whole card: its status and its buttons.
        return go_to(request, reverse("connections", args=[access.data_set.slug]))
    if is_htmx(request):
        return show(request, "connections/last_test.html", connection=connection)
    return _back(request, access)


@data_set_page("POST")
def sync(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    runs.request(access, find(connections.listed(access), pk), full="full" in request.POST)
    return _back(request, access)


@data_set_page("POST")
def set_paused(request: HttpRequest, access: Access, pk: int, paused: bool) -> HttpResponse:
    connection = connections.update(access, find(connections.listed(access), pk), paused=paused)
    state = "paused. It does not sync, and agents cannot call it" if paused else "resumed"
    messages.success(request, f"{connection} is {state}.")
    return _back(request, access)


@data_set_page("GET", "POST")
def delete(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    access.require(Role.ADMIN)
    connection = find(connections.listed(access), pk)
    if request.method != "POST":
        return show(request, "connections/delete.html", connection=connection)
    connections.delete(access, connection)
    return done(request, f"{connection} is deleted.", access, "connections")


def _back(request: HttpRequest, access: Access) -> HttpResponse:
    return redirect(came_from(request, reverse("connections", args=[access.data_set.slug])))
