"""Findings: opening and resolving them from what a run saw, reading and acknowledging them."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import product
from typing import Any

from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from ...models import Connection, Finding, Role, Run
from ...models.findings import URGENCY
from ...registry import Entry, registry
from ...sdk import Condition, InfrastructureMonitor, Report, Unobserved
from ...sdk.scrubbing import Scrubber
from .. import listing
from ..access import Access
from ..boundary import one_line
from ..plain import fingerprint, storable, to_plain
from ..refusals import Conflict
from . import records, runs
from .lease import Lease

TOOL = "search_findings"
RESOLVED_KEPT_FOR = timedelta(days=90)
MAX_EVIDENCE_LENGTH = 8000
# Filters beside the statuses themselves.
UNRESOLVED, ANY = "unresolved", "all"
STATUS_FILTERS = (UNRESOLVED, *Finding.Status.values, ANY)
SHOWN = (
    *("id", "connection", "status", "severity", "summary", "category", "kind", "target", "cause"),
    *("evidence", "first_seen", "last_seen", "opened_at", "times_opened", "resolved_at"),
    *("acknowledged_at", "acknowledged_by"),
)

_WORST_FIRST = Finding.Severity.values
_WRITTEN = (
    *("category", "severity", "summary", "evidence", "status", "last_seen", "opened_at"),
    *("times_opened", "resolved_at", "acknowledged_at", "acknowledged_by"),
)


def listed(
    access: Access,
    *,
    query: str = "",
    connection: int | None = None,
    status: str = ANY,
    severity: str | None = None,
) -> QuerySet[Finding]:
    found = listing.of_connections(Finding.objects.all(), _readable(access), connection)
    if status == UNRESOLVED:
        found = found.exclude(status=Finding.Status.RESOLVED)
    elif status != ANY:
        found = found.filter(status=status)
    if severity:
        found = found.filter(severity=severity)
    return listing.containing(found, query, "summary", "kind", "target", "cause")


def most_urgent_first(access: Access, **filters: Any) -> QuerySet[Finding]:
    """Takes the filters of `listed`, and repeats them as a stretch of the index."""
    status = filters.get("status", ANY)
    statuses = {UNRESOLVED: Finding.Status.values[:-1], ANY: Finding.Status.values}
    ranks = [
        rank
        for rank, (state, severity) in enumerate(product(Finding.Status.values, _WORST_FIRST))
        if state in statuses.get(status, [status])
        and filters.get("severity") in (None, "", severity)
    ]
    found = listed(access, **filters).alias(urgency=URGENCY)
    return found.filter(urgency__gte=ranks[0], urgency__lte=ranks[-1]).order_by(
        "urgency", "-opened_at", "pk"
    )


def digest(access: Access, limit: int, **filters: Any) -> dict[str, Any]:
    """What the tool returns."""
    found = most_urgent_first(access, **filters)
    rows, total = list(found.values(*SHOWN)[:limit]), found.count()
    stale = [{"connection": each.pk, "reason": why} for each, why in not_fully_observed(access)]
    counts = {"total": total, "returned": len(rows), "truncated": total > len(rows)}
    return counts | {"out_of_date": stale, "findings": rows}


def monitors(access: Access) -> QuerySet[Connection]:
    kinds = [entry.id for entry in registry().integrations.values() if is_monitor(entry)]
    return _readable(access).filter(integration__in=kinds)


def is_monitor(entry: Entry | None) -> bool:
    return entry is not None and issubclass(entry.cls, InfrastructureMonitor)


def _readable(access: Access) -> QuerySet[Connection]:
    """Denying an agent the tool on a connection closes the API's list to it as well."""
    return records.narrowed(access, (TOOL,)).connections()


def not_fully_observed(access: Access, limit: int | None = None) -> list[tuple[Connection, str]]:
    """The monitors whose silence proves nothing, each with the reason."""
    ended = Run.objects.filter(connection=OuterRef("pk"), dry_run=False)
    last = ended.exclude(status__in=Run.ACTIVE).order_by("-pk")[:1]
    is_well = Q(status=Connection.Status.ACTIVE, outcome=Run.Status.SUCCEEDED)
    rows = (
        monitors(access)
        .only("name", "status", "data_set")
        .alias(outcome=Coalesce(Subquery(last.values("status")), Value("")))
        .exclude(is_well)
        .annotate(detail=Subquery(last.values("detail")))
    )
    found = [(monitor, _why_unobserved(monitor)) for monitor in rows[:limit]]
    return sorted(found, key=lambda pair: pair[0].name)


def _why_unobserved(monitor: Connection) -> str:
    if monitor.status != Connection.Status.ACTIVE:
        return "It is not active."
    detail: str | None = vars(monitor)["detail"]
    return "Its first run has not ended yet." if detail is None else detail


@transaction.atomic
def acknowledge(access: Access, finding: Finding) -> None:
    access.require(Role.OPERATOR)
    runs.lock(finding.connection_id)  # Or a run could write back the status that it had read.
    Finding.objects.filter(pk=finding.pk, status=Finding.Status.OPEN).update(
        status=Finding.Status.ACKNOWLEDGED,
        acknowledged_at=timezone.now(),
        acknowledged_by=str(access.caller),
    )
    finding.refresh_from_db()
    if finding.status == Finding.Status.RESOLVED:
        raise Conflict("This finding is resolved, so there is nothing to acknowledge.")


def take_report(lease: Lease, scrubber: Scrubber, report: Report) -> None:
    """Bring one category's findings up to date, in one commit."""
    if lease.run.dry_run:
        return
    rows, now = lease.run.connection.findings, timezone.now()
    category = one_line(report.category, scrubber)
    seen = {
        key: _as_finding(condition, scrubber, now)
        for key, condition in _by_fingerprint(report.conditions).items()
    }
    with lease.committing():
        known = {row.fingerprint: row for row in _with_fingerprints(rows.all(), list(seen))}
        for key, finding in seen.items():
            finding.connection_id, finding.fingerprint = lease.run.connection_id, key
            finding.category = category
            if key in known:
                _continue_from(known[key], finding)
        Finding.objects.bulk_create(
            seen.values(),
            update_conflicts=True,
            unique_fields=["connection", "fingerprint"],
            update_fields=_WRITTEN,
        )
        blind = [_cleaned(each, scrubber) for each in report.unobserved]
        unresolved = rows.filter(category=category).exclude(status=Finding.Status.RESOLVED)
        for row in unresolved.defer("evidence"):
            if row.fingerprint not in seen and not any(_covers(each, row) for each in blind):
                rows.filter(pk=row.pk).update(status=Finding.Status.RESOLVED, resolved_at=now)
        rows.filter(resolved_at__lt=now - RESOLVED_KEPT_FOR).delete()


def _by_fingerprint(conditions: list[Condition]) -> dict[str, Condition]:
    """Of several reports of one condition, the first of the worst counts."""
    found: dict[str, Condition] = {}
    for each in sorted(conditions, key=lambda each: _WORST_FIRST.index(each.severity)):
        found.setdefault(fingerprint([each.kind, each.target, each.cause]), each)
    return found


def _with_fingerprints(rows: QuerySet[Finding], keys: list[str]) -> Iterable[Finding]:
    for start in range(0, len(keys), 500):
        yield from rows.filter(fingerprint__in=keys[start : start + 500]).defer("evidence")


def _as_finding(condition: Condition, scrubber: Scrubber, now: datetime) -> Finding:
    evidence, text = to_plain(storable(dict(condition.evidence)), scrubber)
    if len(text) > MAX_EVIDENCE_LENGTH:
        evidence = {"truncated": True, "start": text[:MAX_EVIDENCE_LENGTH]}
    return Finding(
        kind=one_line(condition.kind, scrubber),
        target=one_line(condition.target, scrubber),
        cause=one_line(condition.cause, scrubber),
        summary=one_line(condition.summary, scrubber),
        severity=condition.severity,
        evidence=evidence,
        first_seen=now,
        last_seen=now,
        opened_at=now,
    )


def _continue_from(old: Finding, new: Finding) -> None:
    """`new` starts out as just opened."""
    if old.status == Finding.Status.RESOLVED:
        new.times_opened = old.times_opened + 1
        return
    new.opened_at, new.times_opened = old.opened_at, old.times_opened
    # Whoever acknowledged a warning has not seen that it became critical.
    if _WORST_FIRST.index(new.severity) >= _WORST_FIRST.index(old.severity):
        new.status = old.status
        new.acknowledged_at, new.acknowledged_by = old.acknowledged_at, old.acknowledged_by


def _cleaned(unobserved: Unobserved, scrubber: Scrubber) -> Unobserved:
    target, kind = unobserved.target, unobserved.kind
    judged = frozenset(one_line(each, scrubber) for each in unobserved.besides or ())
    return Unobserved(
        target and one_line(target, scrubber), kind and one_line(kind, scrubber), judged
    )


def _covers(unobserved: Unobserved, row: Finding) -> bool:
    return (
        unobserved.target in (None, row.target)
        and unobserved.kind in (None, row.kind)
        and row.target not in (unobserved.besides or ())
    )
