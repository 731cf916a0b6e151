"""The audit log. It can hold millions of calls, so it is paged by key and never counted."""

from datetime import UTC, date, datetime, time, timedelta

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from ...models import Agent, Call, Connection
from ...services.access import Access
from ...services.calling import audit_export, calls
from ...services.refusals import Invalid, NotFound
from ..pages import PAGE_SIZE, data_set_page, show


def _day(label: str) -> forms.DateField:
    return forms.DateField(required=False, label=label, widget=forms.DateInput({"type": "date"}))


class Filter(forms.Form):
    agent = forms.ModelChoiceField(Agent.objects.none(), required=False, empty_label="Any")
    connection = forms.ModelChoiceField(
        Connection.objects.none(), required=False, empty_label="Any"
    )
    tool = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Exact name"}))
    status = forms.ChoiceField(choices=[("", "Any"), *Call.Status.choices], required=False)
    writes = forms.NullBooleanField(
        label="Kind",
        widget=forms.Select(choices=[("", "Any"), ("true", "Writes"), ("false", "Reads")]),
    )
    since = _day("From (UTC)")
    until = _day("To (UTC)")
    before = forms.UUIDField(required=False, widget=forms.HiddenInput)
    after = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, access: Access) -> None:
        super().__init__(request.GET)
        self.access = access
        choices = {"agent": access.data_set.agents, "connection": access.data_set.connections}
        for name, rows in choices.items():
            self.fields[name].queryset = rows.order_by("name")  # type: ignore[attr-defined]
        if self.errors.keys() & {*choices, "before", "after"}:
            raise NotFound("This data set has no such agent, connection or page of calls.")

    def calls(self) -> QuerySet[Call]:
        given = self.cleaned_data
        last_day = given["until"] and min(given["until"], timezone.now().date())
        return calls.listed(
            self.access,
            agent=given["agent"] and given["agent"].pk,
            connection=given["connection"] and given["connection"].pk,
            tool=given["tool"],
            status=given["status"],
            writes=given["writes"],
            since=given["since"] and _start_of(given["since"]),
            until=_start_of(last_day + timedelta(days=1)) if last_day else None,
        )


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    form = Filter(request, access)
    if not form.is_valid():
        return show(request, "calls/index.html", form=form)
    rows = form.calls().defer("arguments", "encrypted_arguments", "result")
    before, after = form.cleaned_data["before"], form.cleaned_data["after"]
    if after:
        rows = rows.filter(pk__gt=after).order_by("pk")
    else:
        rows = (rows.filter(pk__lt=before) if before else rows).order_by("-pk")
    found = list(rows[: PAGE_SIZE + 1])
    page, has_more = found[:PAGE_SIZE], len(found) > PAGE_SIZE
    if after:
        page.reverse()
    has_newer, has_older = (has_more, True) if after else (bool(before), has_more)
    return show(
        request,
        "calls/index.html",
        form=form,
        calls=page,
        newer=page and has_newer and page[0].pk,
        older=page and has_older and page[-1].pk,
    )


@data_set_page("GET")
def export(request: HttpRequest, access: Access) -> StreamingHttpResponse:
    form = Filter(request, access)
    if not form.is_valid():
        raise Invalid("Those filters cannot be read. Set them on the audit log's page.")
    name = f"{access.data_set.slug}-calls-{timezone.now():%Y-%m-%d}.csv"
    return StreamingHttpResponse(
        audit_export.csv_chunks(form.calls()),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )
