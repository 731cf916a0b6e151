"""The audit log, which can hold millions of calls."""

from datetime import UTC, date, datetime, time, timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from ...models import Call
from ...services.access import Access
from ...services.calling import audit_export, calls
from ...services.refusals import Invalid, NotFound
from ..filters import Filters, any_or
from ..pages import data_set_page, show
from ..paging import paged_by_key


def _filtered(access: Access, filters: Filters) -> QuerySet[Call]:
    agent, connection = (
        filters.one_of(access.data_set.agents.all()),
        filters.one_of(access.connections()),
    )
    tool = filters.text("tool", "Tool", "Exact name")
    status = filters.choice("status", "Status", any_or(Call.Status.choices))
    writes = filters.choice("writes", "Kind", any_or([("true", "Writes"), ("false", "Reads")]))
    since, until = filters.day("since", "From (UTC)"), filters.day("until", "To (UTC)")
    last_day = until and min(until, timezone.now().date())
    return calls.listed(
        access,
        agent=agent.pk if agent else None,
        connection=connection.pk if connection else None,
        tool=tool,
        status=status,
        writes=writes == "true" if writes else None,
        since=_start_of(since) if since else None,
        until=_start_of(last_day + timedelta(days=1)) if last_day else None,
    )


def _key(request: HttpRequest, name: str) -> UUID | None:
    try:
        return UUID(given) if (given := request.GET.get(name)) else None
    except ValueError:
        raise NotFound("This data set has no such page of calls.") from None


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    filters = Filters(request)
    rows = _filtered(access, filters).defer("arguments", "encrypted_arguments", "result")
    before, after = _key(request, "before"), _key(request, "after")
    if filters.has_errors:
        return show(request, "calls/index.html", filters=filters)
    page = paged_by_key(request, rows, before, after)
    return show(request, "calls/index.html", filters=filters, page=page)


@data_set_page("GET")
def export(request: HttpRequest, access: Access) -> StreamingHttpResponse:
    filters = Filters(request)
    rows = _filtered(access, filters)
    if filters.has_errors:
        raise Invalid("Those filters cannot be read. Set them on the audit log's page.")
    name = f"{access.data_set.slug}-calls-{timezone.now():%Y-%m-%d}.csv"
    return StreamingHttpResponse(
        audit_export.csv_chunks(rows),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )
