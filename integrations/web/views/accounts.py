"""Signing in, the first administrator, other people, and a person's own keys and password."""

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache

from ...services.access import Caller, find
from ...services.refusals import Refusal
from ...services.team import keys, people, setup
from .. import curl
from ..forms import NewPersonForm, PasswordForm, PersonForm, SignInForm, bound
from ..pages import page, paged, refused, show

sign_in = LoginView.as_view(
    template_name="accounts/sign_in.html",
    authentication_form=SignInForm,
    extra_context={"needs_setup": setup.is_needed},
)


@never_cache
def first_administrator(request: HttpRequest, token: str) -> HttpResponse:
    form = bound(PersonForm, request)
    try:
        setup.check(token)
        if not form.is_valid():
            return show(request, "accounts/setup.html", form=form)
        form.instance.is_superuser = True
        with setup.spending(token):
            user = form.save()
    except Refusal as refusal:
        return refused(request, refusal)
    login(request, user)
    return redirect("data-sets")


@page("GET", "POST")
def everyone(request: HttpRequest, caller: Caller) -> HttpResponse:
    users = people.listed(caller).order_by("username")
    form = bound(NewPersonForm, request)
    if form.is_valid():
        messages.success(request, f"{form.save()} can now sign in.")
        return redirect("people")
    return show(request, "accounts/people.html", page=paged(request, users), form=form)


@page("GET", "POST")
def own_keys(request: HttpRequest, caller: Caller) -> HttpResponse:
    user = caller.require_person()
    # Shown in this reply only: a redirect would have to park the key in the session.
    key = keys.issue(user)[1] if request.method == "POST" else ""
    return show(
        request,
        "accounts/keys.html",
        page=paged(request, user.api_keys.order_by("-pk")),
        key=key,
        curl=curl.line(key, "data-sets/"),
    )


@page("POST")
def revoke_own_key(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    key = find(caller.require_person().api_keys.all(), pk)
    key.delete()
    messages.success(request, f"The key {key} no longer works.")
    return redirect("own-keys")


@page("GET", "POST")
def password(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = bound(PasswordForm, request, user=caller.require_person())
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("data-sets")
    return show(request, "accounts/password.html", form=form)
