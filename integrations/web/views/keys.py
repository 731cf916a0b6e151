"""A person's own API keys."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from ...services.access import Caller, find
from ...services.team import key_changes
from ..display import snippets
from ..forms import bound, refusals_on
from ..forms.keys import KeyForm, RotationForm
from ..pages import page, show
from ..paging import paged


@page("GET", "POST")
def index(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = bound(KeyForm, request)
    if form.is_valid():
        with refusals_on(form):
            key = key_changes.create(caller, caller.require_person(), **form.cleaned_data)[1]
            return _listing(request, caller, KeyForm(), key)
    return _listing(request, caller, form)


@page("GET", "POST")
def rotate(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    old, form = find(key_changes.own(caller), pk), bound(RotationForm, request)
    if form.is_valid():
        with refusals_on(form):
            key = key_changes.rotate(caller, old, **form.cleaned_data)[1]
            return _listing(request, caller, KeyForm(), key)
    return show(request, "keys/rotate_own.html", old=old, form=form)


@page("POST")
def revoke(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    key = find(key_changes.own(caller), pk)
    key_changes.revoke(caller, key)
    messages.success(request, f"The key {key} no longer works.")
    return redirect("own-keys")


def _listing(request: HttpRequest, caller: Caller, form: KeyForm, key: str = "") -> HttpResponse:
    # A key is shown in this reply only: a redirect would have to park it in the session.
    return show(
        request,
        "accounts/keys.html",
        page=paged(request, key_changes.own(caller).order_by("-pk")),
        form=form,
        key=key,
        curl=snippets.curl(key, "data-sets/"),
    )
