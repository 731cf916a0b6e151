from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from ...models import Finding
from ...services.access import Access, find
from ...services.sync import findings
from ..filters import Filters, any_or
from ..forms.schema.values import as_json
from ..pages import came_from, conflict_as_message, data_set_page, show
from ..paging import paged

MAX_WARNINGS = 5
_STATUSES = [(findings.UNRESOLVED, "Unresolved"), *Finding.Status.choices, (findings.ANY, "Any")]


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    filters = Filters(request)
    query = filters.search("Search findings", "Summary, kind or target")
    monitor = filters.one_of(findings.monitors(access), access.connections())
    status = filters.choice("status", "Status", _STATUSES)
    rows = findings.most_urgent_first(
        access,
        query=query,
        connection=monitor.pk if monitor else None,
        status=status,
        severity=filters.choice("severity", "Severity", any_or(Finding.Severity.choices)),
    )
    unobserved = findings.not_fully_observed(access, MAX_WARNINGS + 1)
    return show(
        request,
        "findings/index.html",
        page=paged(request, rows.defer("evidence").prefetch_related("connection")),
        filters=filters,
        status=status,
        unobserved=unobserved[:MAX_WARNINGS],
        has_more_unobserved=len(unobserved) > MAX_WARNINGS,
    )


@data_set_page("GET")
def detail(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    finding = find(findings.listed(access).select_related("connection"), pk)
    evidence = as_json(finding.evidence or None)
    return show(request, "findings/detail.html", finding=finding, evidence=evidence)


@data_set_page("POST")
def acknowledge(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    # It may have resolved a moment ago.
    with conflict_as_message(request, messages.INFO):
        findings.acknowledge(access, find(findings.listed(access), pk))
        messages.success(request, "Acknowledged. It opens again if it gets worse or recurs.")
    return redirect(came_from(request, reverse("finding", args=[access.data_set.slug, pk])))
