from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse

from ...models import Agent, ApiKey, Role
from ...services import listing
from ...services.access import Access, find
from ...services.calling import calls
from ...services.team import agents, key_changes
from ..display import snippets
from ..filters import Filters
from ..forms import bound, refusals_on
from ..forms.agents import AgentForm, NewAgentForm
from ..forms.keys import KeyForm, RotationForm
from ..grant_editor import widest_first
from ..pages import data_set_page, done, show
from ..paging import paged


@data_set_page("GET", "POST")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    form = bound(NewAgentForm, request)
    if form.is_valid():
        with refusals_on(form):
            given = dict(form.cleaned_data)
            grant_all = given.pop("access") == "all"
            return _new_key(request, access, *agents.create(access, grant_all=grant_all, **given))
    filters = Filters(request)
    query = filters.search("Search agents", "Words in the name")
    page = paged(request, listing.containing(agents.listed(access), query, "name").order_by("-pk"))
    return show(request, "agents/index.html", page=page, form=form, filters=filters)


@data_set_page("GET", "POST")
def detail(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    agent = find(agents.listed(access), pk)
    initial = {"name": agent.name, "searches_tools": agent.searches_tools}
    form = bound(AgentForm, request, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            agents.update(access, agent, **form.cleaned_data)
            return done(request, f"{agent} is saved.", access, "agent", pk)
    return show(
        request,
        "agents/detail.html",
        agent=agent,
        grants=widest_first(agent),
        page=paged(request, _keys(access, agent)),
        form=form,
        curl=snippets.curl("$TIDEGATE_KEY", _first_request(access, agent)),
        mcp=snippets.mcp_settings(access.data_set, "YOUR_KEY"),
        script=snippets.python_script(agent),
    )


@data_set_page("GET", "POST")
def add_key(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    access.require(Role.ADMIN)
    agent, form = find(agents.listed(access), pk), bound(KeyForm, request)
    if form.is_valid():
        with refusals_on(form):
            key = key_changes.create(access.caller, agent, **form.cleaned_data)[1]
            return _new_key(request, access, agent, key)
    return show(request, "agents/add_key.html", agent=agent, form=form)


@data_set_page("GET", "POST")
def rotate_key(request: HttpRequest, access: Access, pk: int, key_pk: int) -> HttpResponse:
    access.require(Role.ADMIN)
    agent, form = find(agents.listed(access), pk), bound(RotationForm, request)
    old = find(agent.keys.all(), key_pk)
    if form.is_valid():
        with refusals_on(form):
            key = key_changes.rotate(access.caller, old, **form.cleaned_data)[1]
            return _new_key(request, access, agent, key)
    return show(request, "agents/rotate_key.html", agent=agent, old=old, form=form)


@data_set_page("POST")
def revoke_key(request: HttpRequest, access: Access, pk: int, key_pk: int) -> HttpResponse:
    key = find(find(agents.listed(access), pk).keys.all(), key_pk)
    key_changes.revoke(access.caller, key)
    return done(request, f"The key {key} no longer works.", access, "agent", pk)


@data_set_page("GET", "POST")
def delete(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    access.require(Role.ADMIN)
    agent = find(agents.listed(access), pk)
    if request.method != "POST":
        return show(request, "agents/delete.html", agent=agent)
    agents.delete(access, agent)
    return done(request, f"{agent} is deleted.", access, "agents")


def _new_key(request: HttpRequest, access: Access, agent: Agent, key: str) -> HttpResponse:
    # Shown in this reply only: a redirect would have to park the key in the session.
    return show(
        request,
        "agents/new_key.html",
        agent=agent,
        key=key,
        curl=snippets.curl(key, _first_request(access, agent)),
        mcp=snippets.mcp_settings(access.data_set, key),
        script=snippets.python_script(agent),
    )


def _keys(access: Access, agent: Agent) -> QuerySet[ApiKey]:
    waiting = calls.waiting(access).filter(key_id=OuterRef("pk"))
    count = waiting.values("key_id").annotate(count=Count("pk")).values("count")
    return agent.keys.annotate(waiting_calls=Coalesce(Subquery(count), 0)).order_by("-pk")


def _first_request(access: Access, agent: Agent) -> str:
    has_all = agent.has_all_connections
    return snippets.path_for_agent(
        listing.within(access, listing.newest_of_each_kind(access)), has_access=has_all
    )
