"""When a source syncs."""

from zoneinfo import available_timezones

from django import forms
from django.http import HttpRequest, HttpResponse

from ...models import Role
from ...services.access import Access, find
from ...services.connecting import connections
from ...services.refusals import Conflict
from ..forms import bound, refusals_on
from ..pages import data_set_page, done, show


class ScheduleForm(forms.Form):
    schedule = forms.CharField(
        required=False,
        label="How often",
        widget=forms.TextInput({"list": "schedules", "autocomplete": "off"}),
        help_text="An interval such as 15m, 6h or 1d, counted from the end of a run, or a cron "
        "expression such as 0 6 * * 1-5. If blank, it syncs only when asked.",
    )
    time_zone = forms.CharField(
        required=False,
        widget=forms.TextInput({"list": "time-zones", "autocomplete": "off"}),
        help_text="For a cron expression, such as Europe/Berlin.",
    )
    full_every_hours = forms.IntegerField(
        label="Hours between full syncs",
        widget=forms.NumberInput({"class": "short"}),
        help_text="After this long, the next scheduled run lists everything, which finds what a "
        "run of changes alone can miss. With 0, only when asked.",
    )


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
