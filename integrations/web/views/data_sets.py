from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from ...models import Role
from ...services import data_sets, records
from ...services.access import Access, Caller, visible_data_sets
from ..forms import NameForm, bound, refusals_on
from ..pages import data_set_page, done, page, paged, show


@page("GET", "POST")
def index(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = bound(NameForm, request)
    if form.is_valid():
        with refusals_on(form):
            data_set = data_sets.create(caller, form.cleaned_data["name"])
            return redirect("connections", data_set.slug)
    rows = visible_data_sets(caller).annotate(
        connection_count=Count("connections", distinct=True),
        agent_count=Count("agents", distinct=True),
    )
    listing = paged(request, rows.order_by("name", "pk"))
    return show(request, "data_sets/index.html", page=listing, form=form)


@data_set_page("GET")
def home(request: HttpRequest, access: Access) -> HttpResponse:
    return redirect("connections", access.data_set.slug)


@data_set_page("GET", "POST")
def settings(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Role.ADMIN)
    form = bound(NameForm, request, initial={"name": access.data_set.name})
    if form.is_valid():
        with refusals_on(form):
            data_sets.rename(access, form.cleaned_data["name"])
            return done(request, "The data set is renamed.", access, "data-set-settings")
    return show(request, "data_sets/settings.html", form=form)


@data_set_page("GET", "POST")
def delete(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Role.ADMIN)
    if request.method != "POST":
        return show(request, "data_sets/delete.html", records=records.listed(access).count())
    data_sets.delete(access)
    messages.success(request, f"{access.data_set} is deleted.")
    return redirect("data-sets")
