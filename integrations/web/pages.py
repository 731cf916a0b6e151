"""What every view shares: sign-in, entering a data set and refusals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from ..services.access import Access, Caller, enter
from ..services.refusals import Conflict, Refusal

View = Callable[..., HttpResponseBase]

_HEADINGS = {403: "You cannot do that", 404: "Not found"}


def page(*methods: str) -> Callable[[View], View]:
    """A view for people who are signed in. It gets their `Caller` after the request."""

    def decorate(view: View) -> View:
        @wraps(view)
        @never_cache
        @require_http_methods([*methods, "HEAD"] if "GET" in methods else list(methods))
        def guarded(request: HttpRequest, /, **parts: Any) -> HttpResponseBase:
            if not isinstance(request.user, User):
                return _sign_in_first(request)
            try:
                return view(request, Caller(user=request.user), **parts)
            except Refusal as refusal:
                return refused(request, refusal)

        return guarded

    return decorate


def data_set_page(*methods: str) -> Callable[[View], View]:
    """A view under a data set's slug. It gets an `Access`, and so does its template."""

    def decorate(view: View) -> View:
        @page(*methods)
        @wraps(view)
        def entered(
            request: HttpRequest, caller: Caller, slug: str, **parts: Any
        ) -> HttpResponseBase:
            access = enter(caller, slug)
            response = view(request, access, **parts)
            if isinstance(response, TemplateResponse):
                shared = {"access": access, "data_set": access.data_set}
                response.context_data = shared | (response.context_data or {})
            return response

        return entered

    return decorate


def link_page(view: View) -> View:
    """A view for whoever holds a one-time link.

    Only posting may spend the link, since chat programs open links to preview them.
    """

    @wraps(view)
    @never_cache
    @require_http_methods(["GET", "HEAD", "POST"])
    def guarded(request: HttpRequest, /, **parts: Any) -> HttpResponseBase:
        try:
            return view(request, **parts)
        except Refusal as refusal:
            return refused(request, refusal)

    return guarded


@contextmanager
def conflict_as_message(request: HttpRequest, level: int = messages.ERROR) -> Iterator[None]:
    """Show a conflict on the next page, and carry on after the block."""
    try:
        yield
    except Conflict as conflict:
        messages.add_message(request, level, conflict.detail)


def show(request: HttpRequest, template: str, /, **context: Any) -> TemplateResponse:
    return TemplateResponse(request, template, context)


def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if is_htmx(request):
        # The page is out of date: the role changed, or the thing is gone.
        if request.method == "POST":
            messages.error(request, refusal.detail)
        return HttpResponseClientRefresh()
    heading = _HEADINGS.get(refusal.status, "That did not work")
    context = {"heading": heading, "detail": refusal.detail, "status": refusal.status}
    return render(request, "errors/refused.html", context, status=refusal.status)


def is_htmx(request: HttpRequest) -> bool:
    return bool(HtmxDetails(request))


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if is_htmx(request) else HttpResponseRedirect(url)


def done(
    request: HttpRequest, message: str, access: Access, route: str, *parts: Any
) -> HttpResponse:
    """Report success on a page of the data set."""
    messages.success(request, message)
    return go_to(request, reverse(route, args=[access.data_set.slug, *parts]))


def came_from(request: HttpRequest, fallback: str) -> str:
    """The page whose button was pressed, with its filter and page number."""
    referrer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referrer, {request.get_host()}):
        return fallback
    path = urlsplit(referrer)._replace(scheme="", netloc="").geturl()
    return path if url_has_allowed_host_and_scheme(path, None) else fallback


def _sign_in_first(request: HttpRequest) -> HttpResponse:
    is_whole_page = request.method != "POST" and not is_htmx(request)
    target = request.get_full_path() if is_whole_page else came_from(request, "/")
    return go_to(request, redirect_to_login(target).url)
