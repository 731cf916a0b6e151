"""Connect, the provider's callback, and Disconnect."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_safe

from ...models import Connection, Role
from ...services.access import Access, Caller, enter, find
from ...services.connecting import connections, oauth, verification
from ...services.refusals import Conflict
from ..pages import data_set_page, done, go_to, page, show


@data_set_page("POST")
def connect(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    return send_to_provider(request, access, find(connections.listed(access), pk))


def send_to_provider(request: HttpRequest, access: Access, connection: Connection) -> HttpResponse:
    try:
        return go_to(request, oauth.start(access, connection))
    except Conflict as refusal:
        messages.error(request, f"{connection} is saved, but could not be connected. {refusal}")
        return go_to(
            request, reverse("edit-connection", args=[access.data_set.slug, connection.pk])
        )


@page("GET")
def callback(request: HttpRequest, caller: Caller) -> HttpResponse:
    try:
        connection = oauth.finish(caller, request.get_full_path())
    except oauth.NotConnected as refusal:
        messages.error(request, refusal.detail)
        return redirect(after_connecting(refusal.connection))
    # Only now can the other settings be tried. A provider's have been, by listing its tools.
    access = enter(caller, connection.data_set.slug)
    if connection.provides_tools or (verdict := verification.verify(access, connection)).ok:
        messages.success(request, f"{connection} is connected.")
    else:
        messages.error(request, f"{connection} is connected, but its test failed. {verdict.detail}")
    return redirect(after_connecting(connection))


def after_connecting(connection: Connection) -> str:
    """A provider's page comes next, so that the admin sees which of its tools count as reads."""
    slug = connection.data_set.slug
    if connection.provides_tools and not connection.authorization_problem:
        return reverse("provider", args=[slug, connection.pk])
    return reverse("connections", args=[slug])


@require_safe
def client_metadata(request: HttpRequest) -> HttpResponse:
    """Public: providers fetch it."""
    if document := oauth.client_metadata():
        return JsonResponse(document)
    raise Http404


@data_set_page("GET", "POST")
def disconnect(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    access.require(Role.ADMIN)
    connection = find(connections.listed(access), pk)
    if request.method != "POST":
        return show(request, "connections/disconnect.html", connection=connection)
    return done(request, oauth.disconnect(access, connection), access, "connections")
