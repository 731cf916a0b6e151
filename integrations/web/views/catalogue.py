"""Choosing an integration to connect."""

from django.http import HttpRequest, HttpResponse

from ...models import Role
from ...registry import registry
from ...services.access import Access
from ...services.connecting import connections
from .. import filters
from ..pages import data_set_page, show


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Role.ADMIN)
    taken = connections.listed(access).filter(is_exclusive=True)
    query, chosen = filters.query(request), filters.query(request, "type")
    return show(
        request,
        "connections/catalogue.html",
        query=query,
        chosen=chosen,
        type_names=sorted({entry.type_name for entry in registry().integrations.values()}),
        entries=[entry for entry in registry().search(query) if chosen in ("", entry.type_name)],
        taken=set(taken.values_list("integration", flat=True)),
    )
