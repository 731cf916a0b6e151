"""Every tool of the data set, and trying one."""

from django.http import HttpRequest, HttpResponse

from ...models import Call, Role
from ...services import loop
from ...services.access import Access, find
from ...services.calling import gate, toolboxes
from ...services.calling.toolbox import Toolbox
from ...services.refusals import Conflict, Invalid
from .. import filters, readable
from ..argument_form import ArgumentForm
from ..pages import data_set_page, is_htmx, paged_list, show
from ..schema_form.values import as_json


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    usable = [each for each in loop.run(_toolbox(access).resolve_all()) if each.offers]
    usable.sort(key=lambda each: each.connection.name.casefold())
    query, pk = filters.query(request), request.GET.get("connection")
    chosen = find(access.connections(), pk) if pk else None
    offers = [
        offer
        for each in usable
        if chosen in (None, each.connection)
        for offer in each.offers.values()
        if filters.matches(
            query, offer.name, offer.spec.name, offer.spec.description, each.connection.name
        )
    ]
    source = filters.ConnectionFilter([each.connection for each in usable], chosen)
    page = paged_list(request, offers)
    return show(request, "tools/index.html", page=page, source=source, query=query)


@data_set_page("GET", "POST")
def detail(request: HttpRequest, access: Access, name: str) -> HttpResponse:
    toolbox = _toolbox(access)
    offer = loop.run(toolbox.offer(name))
    form = ArgumentForm(offer.spec.input_schema, as_json="json" in request.GET)
    context = {"offer": offer, "form": form, "schema": as_json(offer.spec.input_schema)}
    if request.method != "POST":
        return show(request, "tools/detail.html", **context)
    access.require(Role.OPERATOR)
    try:
        arguments = form.arguments(request.POST)
        outcome = loop.run(gate.call(toolbox.access, offer, arguments, Call.Via.PAGE))
        result = readable.result_parts(outcome.result, has_blocks=outcome.call.has_blocks)
        context |= {"call": outcome.call, "result": result}
    except (Invalid, Conflict) as refusal:
        form.note(refusal)
        context["was_refused"] = True
    return show(request, "tools/reply.html" if is_htmx(request) else "tools/detail.html", **context)


def _toolbox(access: Access) -> Toolbox:
    return loop.run(toolboxes.for_person(access.caller.require_person().pk, access.data_set.slug))
