"""Everyone who can sign in, as a superuser sees them."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from ...models.people import Standing
from ...services.access import Caller, find
from ...services.team import passwords, people
from ..filters import by_name
from ..forms import bound, refusals_on
from ..forms.people import NewPersonForm, StandingForm
from ..pages import conflict_as_message, page, show


@page("GET", "POST")
def index(request: HttpRequest, caller: Caller) -> HttpResponse:
    users = people.listed(caller)
    form = bound(NewPersonForm, request)
    if form.is_valid():
        standing = Standing.SUPERUSER if form.cleaned_data["is_superuser"] else Standing.REGULAR
        with refusals_on(form):
            people.add(caller, user := form.save(commit=False), standing)
            messages.success(request, f"{user} can now sign in.")
            return redirect("people")
    return show(request, "people/index.html", form=form, **by_name(request, "people", users))


@page("GET", "POST")
def detail(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    """Posting changes their standing."""
    person = find(people.listed(caller), pk)
    form = bound(StandingForm, request, initial={"standing": Standing.of(person)})
    if form.is_valid():
        with refusals_on(form):
            people.set_standing(caller, person, standing := form.cleaned_data["standing"])
            messages.success(request, f"The standing of {person} is {standing.label.lower()}.")
            if person == caller.user and standing != Standing.SUPERUSER:
                return redirect("data-sets")
            return redirect("person", pk)
    return _person_page(request, caller, person, form)


@page("POST")
def deactivate(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    person = find(people.listed(caller), pk)
    with conflict_as_message(request):
        people.deactivate(caller, person)
        messages.success(request, f"{person} is signed out, and their keys are revoked.")
    return redirect("person", pk)


@page("POST")
def reactivate(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    person = find(people.listed(caller), pk)
    people.reactivate(caller, person)
    messages.success(request, f"{person} can sign in again.")
    return redirect("person", pk)


@page("POST")
def reset_link(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    person = find(people.listed(caller), pk)
    link = passwords.new_reset_link(caller, person)
    form = StandingForm(initial={"standing": Standing.of(person)})
    return _person_page(request, caller, person, form, link)


def _person_page(
    request: HttpRequest, caller: Caller, person: User, form: StandingForm, link: str = ""
) -> HttpResponse:
    return show(
        request,
        "people/person.html",
        person=person,
        roles=people.roles(caller, person),
        groups=person.groups.order_by("name"),
        form=form,
        link=link,
    )
