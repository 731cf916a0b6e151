"""A first sync that needs no other system: Tidegate's own manual."""

from django.db import transaction
from django.http import HttpRequest, HttpResponse

from ...sdk import MANUAL
from ...services.access import Access, Caller, enter
from ...services.connecting import connections
from ...services.team import data_sets
from ..pages import data_set_page, done, page


@page("POST")
def in_new_data_set(request: HttpRequest, caller: Caller) -> HttpResponse:
    with transaction.atomic():
        return _connect(request, enter(caller, data_sets.create(caller, "Manual").slug))


@data_set_page("POST")
def in_this_data_set(request: HttpRequest, access: Access) -> HttpResponse:
    return _connect(request, access)


def _connect(request: HttpRequest, access: Access) -> HttpResponse:
    connections.create(access, "folder", {"path": MANUAL})
    message = "The manual is connected. Once it has synced, search it under Records."
    return done(request, message, access, "connections")
