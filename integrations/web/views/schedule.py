"""When a source syncs."""

from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponse

from ...models import Role
from ...services.access import Access, find
from ...services.connecting import connections
from ...services.refusals import Conflict
from ..forms import bound, refusals_on
from ..forms.connections import ScheduleForm
from ..pages import data_set_page, done, show


@data_set_page("GET", "POST")
def edit(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    access.require(Role.ADMIN)
    connection = find(connections.listed(access), pk)
    if not connection.syncs:
        raise Conflict(f"{connection} has nothing to sync, or its integration is not available.")
    saved = {name: getattr(connection, name) for name in ScheduleForm.base_fields}
    form = bound(ScheduleForm, request, initial=saved)
    if form.is_valid():
        with refusals_on(form):
            connections.update(access, connection, **form.cleaned_data)
            return done(request, f"The schedule of {connection} is saved.", access, "connections")
    zones = sorted(available_timezones())
    return show(request, "connections/schedule.html", connection=connection, form=form, zones=zones)
