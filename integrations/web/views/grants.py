"""The one page on which an agent is given, and shown, its tools."""

from django.contrib import messages
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from ...models import Agent, Grant, Role
from ...services.access import Access, find
from ...services.connecting import connections
from ...services.refusals import Invalid
from ...services.team import agents, grants
from .. import grant_editor
from ..filters import Filters, any_or
from ..grant_editor import Row, Standing
from ..pages import data_set_page, done, show
from ..paging import paged, paged_list


@data_set_page("GET", "POST")
def index(
    request: HttpRequest, access: Access, pk: int, grant_pk: int | None = None
) -> HttpResponse:
    if request.method == "POST":
        access.require(Role.ADMIN)
    agent = find(agents.listed(access), pk)
    held = grant_editor.widest_first(agent)
    grant = next(iter(held), None) if grant_pk is None else find(agent.grants.all(), grant_pk)
    by_name, by_tool = Filters(request), Filters(request)
    named = by_name.search("Search connections", "Words in the name", "find")
    listed = connections.listed(access, query=named).order_by(Lower("name"), "pk")
    connected = paged(request, listed, "connections")
    rows = grant_editor.rows_of(access, grant, connected) if grant else []
    query = by_tool.search("Search tools", "Words in the name or description")
    only = by_tool.choice("only", "Kind", any_or([("writes", "Writes"), ("set", "With a policy")]))
    found, was_refused = grant_editor.narrowed(rows, query, only), False
    if grant and request.method == "POST":
        try:
            return _save(request, access, grant, rows, found)
        except Invalid as refusal:
            grant_editor.place(rows, refusal.errors)
            was_refused = True
    page = paged_list(request, found)
    # A refusal is shown even if its tool has meanwhile moved to another page.
    shown = [*page, *(row for row in rows if row.errors and row not in page)]
    standing = Standing(agent, [*connected, *(t.connection for row in shown for t in row.tools)])
    return show(
        request,
        "grants/index.html",
        agent=agent,
        grants=paged_list(request, held, "grants"),
        grant=grant,
        targets=grant_editor.targets_left(connected, held),
        connections=connected,
        standing=[standing.on(each) for each in connected],
        page=page,
        rows=[(row, [(tool.owner, standing.of(tool)) for tool in row.tools]) for row in shown],
        by_name=by_name,
        filters=by_tool,
        was_refused=was_refused,
    )


def _save(
    request: HttpRequest, access: Access, grant: Grant, rows: list[Row], found: list[Row]
) -> HttpResponse:
    if (policy := request.POST.get("all")) is None:
        changes, reasons = grant_editor.read(rows, request.POST)
    else:
        changes, reasons = {row.name: policy for row in found if row.saved != policy}, {}
    grants.amend(access, grant, changes, reasons)
    count = len(changes)
    messages.success(request, f"Saved: {count:,} polic{pluralize(count, 'y,ies')} changed.")
    return redirect(request.get_full_path())


@data_set_page("POST")
def add(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    access.require(Role.ADMIN)
    agent = find(agents.listed(access), pk)
    try:
        grant = _grant_for(access, agent, request.POST.get("target", ""))
    except Invalid as refusal:
        messages.error(request, refusal.detail)
        return redirect("grants", access.data_set.slug, pk)
    return done(request, "The grant is added.", access, "grant", pk, grant.pk)


def _grant_for(access: Access, agent: Agent, target: str) -> Grant:
    kind, _, name = target.partition(":")
    if target != "all" and not (name and kind in ("connection", "type")):
        raise Invalid("Choose what to grant.")
    connection = find(access.connections(), name).pk if kind == "connection" else None
    type_id = name if kind == "type" else ""
    # Putting it again, from a page that is out of date, would drop its policies.
    held = agent.grants.filter(connection=connection, integration_type=type_id).first()
    return held or grants.put(access, agent, connection=connection, integration_type=type_id)


@data_set_page("POST")
def revoke(request: HttpRequest, access: Access, pk: int, grant_pk: int) -> HttpResponse:
    grants.revoke(access, find(find(agents.listed(access), pk).grants.all(), grant_pk))
    return done(request, "The grant is revoked, from the agent's next call.", access, "grants", pk)
