from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from ...services.access import Caller, find
from ...services.team import groups, people
from ..filters import by_name
from ..forms import NameForm, bound, refusals_on
from ..forms.people import GroupPersonForm
from ..pages import came_from, page, show


@page("GET", "POST")
def index(request: HttpRequest, caller: Caller) -> HttpResponse:
    rows = groups.listed(caller).annotate(size=Count("user"))
    form = bound(NameForm, request)
    if form.is_valid():
        with refusals_on(form):
            return redirect("group", groups.create(caller, form.cleaned_data["name"]).pk)
    return show(request, "people/groups.html", form=form, **by_name(request, "groups", rows))


@page("GET", "POST")
def detail(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    """Posting adds a person."""
    group = find(groups.listed(caller), pk)
    form = bound(GroupPersonForm, request)
    if form.is_valid():
        with refusals_on(form):
            user = groups.add_person(caller, group, form.cleaned_data["user"])
            messages.success(request, f"{user} is in {group}.")
            return redirect("group", pk)
    everyone = people.listed(caller).order_by("username")
    return show(
        request,
        "people/group.html",
        group=group,
        form=form,
        roles=groups.roles(caller, group),
        suggestions=everyone.filter(is_active=True).exclude(groups=group),
        **by_name(request, "people", everyone.filter(groups=group)),
    )


@page("GET", "POST")
def settings(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    """Posting renames it."""
    group = find(groups.listed(caller), pk)
    form = bound(NameForm, request, initial={"name": group.name})
    if form.is_valid():
        with refusals_on(form):
            groups.rename(caller, group, form.cleaned_data["name"])
            messages.success(request, "The group is renamed.")
            return redirect("group", pk)
    roles = groups.roles(caller, group)
    return show(request, "people/group_settings.html", group=group, form=form, roles=roles)


@page("POST")
def remove_person(request: HttpRequest, caller: Caller, pk: int, user_pk: int) -> HttpResponse:
    group, user = find(groups.listed(caller), pk), find(people.listed(caller), user_pk)
    groups.remove_person(caller, group, user)
    messages.success(request, f"{user} is no longer in {group}.")
    return redirect(came_from(request, reverse("group", args=[pk])))


@page("POST")
def delete(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    group = find(groups.listed(caller), pk)
    groups.delete(caller, group)
    messages.success(request, f"{group} is deleted.")
    return redirect("groups")
