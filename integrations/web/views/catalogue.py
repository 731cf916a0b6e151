"""Choosing an integration to connect."""

from django.http import HttpRequest, HttpResponse

from ...models import Role
from ...registry import registry
from ...services.access import Access
from ...services.connecting import connections
from ..pages import data_set_page, show


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Role.ADMIN)
    taken = connections.listed(access).filter(is_exclusive=True)
    return show(
        request,
        "connections/catalogue.html",
        groups=list(registry().by_type_name().items()),
        taken=set(taken.values_list("integration", flat=True)),
    )
