"""Is anything wrong, and does anything wait for me? For every data set, and for one."""

from collections import Counter
from datetime import timedelta
from typing import Any

from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from ...models import Agent, Connection, DataSet
from ...services.access import Access, Caller, enter, visible_data_sets
from ...services.operations import activity, attention, worker
from ...services.operations.attention import Concern
from ...services.team import data_sets
from ..display import charts, concerns
from ..filters import Filters, matches
from ..forms import NameForm, bound, refusals_on
from ..pages import data_set_page, page, show
from ..paging import paged_list

# In each list. One data set never has more.
MAX_ITEMS = 8
# A data set that only syncs never takes the later steps, so they are not offered for ever.
NEW_FOR = timedelta(days=14)


@page("GET", "POST")
def home(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = bound(NameForm, request)
    if form.is_valid():
        with refusals_on(form):
            return redirect("data-set", data_sets.create(caller, form.cleaned_data["name"]).slug)
    visible = list(visible_data_sets(caller))
    found, span = attention.concerns(caller), charts.chosen_span(request)
    periods = activity.in_total(caller, hours_each=span.hours_each, periods=span.periods)
    only = enter(caller, visible[0].slug) if len(visible) == 1 else None
    return show(
        request,
        "overview/home.html",
        form=form,
        can_create=not caller.is_guest,
        has_data_sets=bool(visible),
        # Otherwise what was asked for would be below the fold.
        only_list=bool(request.GET.keys() & {"q", "page"}),
        steps=only and _next_steps(only),
        **_status(found),
        **_activity(periods, span),
        **_listing(request, caller, visible, found),
    )


@data_set_page("GET")
def of_data_set(request: HttpRequest, access: Access) -> HttpResponse:
    caller, data_set, span = access.caller, access.data_set, charts.chosen_span(request)
    periods = activity.by_data_set(
        caller, [data_set.pk], hours_each=span.hours_each, periods=span.periods
    )
    return show(
        request,
        "overview/data_set.html",
        connection_count=data_set.connections.count(),
        agent_count=data_set.agents.count(),
        steps=_next_steps(access),
        **_status(attention.concerns(caller, data_set)),
        **_activity(periods[data_set.pk], span),
    )


def _status(found: list[Concern]) -> dict[str, Any]:
    decisions = [concern for concern in found if concerns.is_decision(concern)]
    problems = [concern for concern in found if not concerns.is_decision(concern)]
    return {
        "decisions": [*map(concerns.item, decisions[:MAX_ITEMS])],
        "more_decisions": len(decisions[MAX_ITEMS:]),
        "problems": [*map(concerns.item, problems[:MAX_ITEMS])],
        "more_problems": len(problems[MAX_ITEMS:]),
        "has_worker": worker.is_alive(),
    }


def _activity(periods: list[activity.Period], span: charts.Span) -> dict[str, Any]:
    return {"charts": charts.of_each_series(periods, span), "span": span, "spans": charts.SPANS}


def _next_steps(access: Access) -> dict[str, Any] | None:
    data_set = access.data_set
    has_connection, agent = data_set.connections.exists(), data_set.agents.order_by("pk").first()
    has_called = data_set.calls.exists()
    is_new = access.can_administer and timezone.now() - data_set.created_at < NEW_FOR
    if has_connection and (not is_new or (agent and has_called)):
        return None
    return {"access": access, "has_connection": has_connection, "agent": agent}


def _listing(
    request: HttpRequest, caller: Caller, visible: list[DataSet], found: list[Concern]
) -> dict[str, Any]:
    """Those with something to look at come first."""
    decisions = Counter(each.data_set.pk for each in found if concerns.is_decision(each))
    problems = Counter(each.data_set.pk for each in found if not concerns.is_decision(each))
    filters = Filters(request)
    query = filters.search("Search data sets", "Part of a name")
    matching = [each for each in visible if matches(query, each.name, each.slug)]
    matching.sort(
        key=lambda each: (
            not decisions[each.pk],
            not problems[each.pk],
            each.name.casefold(),
            each.pk,
        )
    )
    shown = paged_list(request, matching)
    pks = [each.pk for each in shown]
    connections, agents = _counts(Connection.objects.all(), pks), _counts(Agent.objects.all(), pks)
    periods = activity.by_data_set(caller, pks)
    rows = [
        {
            "data_set": each,
            "connections": connections[each.pk],
            "agents": agents[each.pk],
            "has_decisions": each.pk in decisions,
            "has_problems": each.pk in problems,
            "chart": charts.of("calls", periods[each.pk], charts.SPANS[0]),
        }
        for each in shown
    ]
    return {"page": shown, "rows": rows, "filters": filters}


def _counts(rows: QuerySet[Any], pks: list[int]) -> Counter[int]:
    return Counter(
        dict(rows.filter(data_set__in=pks).values_list("data_set").annotate(Count("pk")))
    )
