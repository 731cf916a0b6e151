from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from ...models import Finding
from ...services.access import Access, find
from ...services.refusals import Conflict
from ...services.sync import findings
from .. import filters
from ..pages import came_from, data_set_page, paged, show
from ..schema_form.values import as_json


@data_set_page("GET")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    chosen, query = filters.by_source(request, access).chosen, filters.query(request)
    status = _choice(request, "status", findings.STATUS_FILTERS) or findings.UNRESOLVED
    severity = _choice(request, "severity", tuple(Finding.Severity.values))
    rows = findings.listed(
        access,
        query=query,
        connection=chosen.pk if chosen else None,
        status=status,
        severity=severity,
    )
    return show(
        request,
        "findings/index.html",
        page=paged(request, findings.most_urgent_first(rows).defer("evidence")),
        source=filters.ConnectionFilter(findings.monitors(access), chosen),
        unobserved=findings.not_fully_observed(access),
        query=query,
        status=status,
        statuses=findings.STATUS_FILTERS,
        severity=severity,
        severities=Finding.Severity.values,
        is_filtered=bool(query or chosen or severity or status != findings.UNRESOLVED),
    )


@data_set_page("GET")
def detail(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    finding = find(findings.listed(access).select_related("connection"), pk)
    evidence = as_json(finding.evidence or None)
    return show(request, "findings/detail.html", finding=finding, evidence=evidence)


@data_set_page("POST")
def acknowledge(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    try:
        findings.acknowledge(access, find(findings.listed(access), pk))
        messages.success(request, "Acknowledged. It opens again if it gets worse or recurs.")
    except Conflict as refusal:
        messages.info(request, refusal.detail)  # It resolved a moment ago.
    return redirect(came_from(request, reverse("finding", args=[access.data_set.slug, pk])))


def _choice(request: HttpRequest, name: str, choices: tuple[str, ...]) -> str:
    given = request.GET.get(name, "")
    return given if given in choices else ""
