"""Who changed what, in a data set or in the installation."""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from ...models import Event
from ...services.access import Access, Caller
from ...services.team import history
from ..display.events import lines, words
from ..filters import Filters, any_or
from ..pages import data_set_page, page, show
from ..paging import paged


@data_set_page("GET")
def of_data_set(request: HttpRequest, access: Access) -> HttpResponse:
    return _show(request, "history/data_set.html", history.of_data_set(access))


@page("GET")
def of_installation(request: HttpRequest, caller: Caller) -> HttpResponse:
    return _show(request, "history/installation.html", history.of_installation(caller))


def _show(request: HttpRequest, template: str, events: QuerySet[Event]) -> HttpResponse:
    filters, kinds = Filters(request), history.kinds(events)
    filters.has_choices = bool(kinds)
    matching = history.matching(
        events,
        q=filters.search("Search changes", "Names and details"),
        kind=filters.choice("kind", "Kind", any_or((kind, words(kind)) for kind in kinds)),
        actor=filters.choice("actor", "Changed by", any_or((a, a) for a in history.actors(events))),
    )
    found = paged(request, matching.order_by("-pk"))
    return show(
        request,
        template,
        page=found,
        events=[(event, words(event.action), lines(event.details)) for event in found],
        filters=filters,
    )
