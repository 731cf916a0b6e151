"""Keeping each channel's notices in step with what is stored.

Causes are found here rather than reported where they arise, so that no crash can lose one.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import IntegrityError
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from ...models import Call, Channel, Connection, Finding, Notice, Run
from ..connecting.connections import NOT_CONNECTED

# A cause that comes and goes is told at most this often.
QUIET = timedelta(hours=1)

# Each row is an id, what it is about, and what there is to say.
Causes = Iterable[tuple[Any, ...]]


def sweep() -> None:
    for channel in Channel.objects.all():
        with suppress(IntegrityError):  # The channel has just been deleted.
            _bring_up_to_date(channel)


def _bring_up_to_date(channel: Channel) -> None:
    # Notices before causes, or one that another worker has just added would seem to have none.
    rows = channel.notices.values_list("kind", "cause", "pk", "status", "created_at")
    known = {(kind, cause): (pk, status, at) for kind, cause, pk, status, at in rows}
    causes = {
        (kind, str(pk)): f"{subject}: {detail}"
        for kind in channel.kinds
        for pk, subject, detail in _CAUSES[kind](channel.data_set_id)
    }
    over: list[int] = []
    gone: list[int] = []
    quiet_since = timezone.now() - QUIET
    for key, (pk, status, created_at) in known.items():
        if status == Notice.Status.OVER:
            if created_at < quiet_since:
                gone.append(pk)
        elif key not in causes:
            (over if status == Notice.Status.SENT else gone).append(pk)
    for batch in _batches(over):
        batch.update(status=Notice.Status.OVER)
    for batch in _batches(gone):
        batch.delete()
    new = [
        Notice(channel=channel, kind=kind, cause=cause, text=text)
        for (kind, cause), text in causes.items()
        if (kind, cause) not in known
    ]
    Notice.objects.bulk_create(new, batch_size=500, ignore_conflicts=True)


def _batches(pks: list[int]) -> Iterable[QuerySet[Notice]]:
    return (Notice.objects.filter(pk__in=pks[at : at + 500]) for at in range(0, len(pks), 500))


def _approvals(data_set: int) -> Causes:
    waiting = Call.objects.filter(
        data_set=data_set,
        status=Call.Status.PENDING,
        started_at=None,
        expires_at__gt=timezone.now(),
    )
    rows = waiting.values_list("pk", "connection_name", "caller", "tool")
    return [(pk, name, f"{caller} asks to call {tool}") for pk, name, caller, tool in rows]


def _syncs(data_set: int) -> Causes:
    ended = Run.objects.filter(connection=OuterRef("pk"), dry_run=False).exclude(
        status__in=[*Run.ACTIVE, Run.Status.CANCELLED]
    )
    last = _active(data_set).values_list(Subquery(ended.order_by("-pk").values("pk")[:1]))
    failed = Run.objects.filter(pk__in=last, status=Run.Status.FAILED)
    return failed.values_list("connection", "connection__name", "detail")


def _reconnects(data_set: int) -> Causes:
    refused = Connection.objects.filter(
        data_set=data_set, status=Connection.Status.NEEDS_AUTHORIZATION
    ).exclude(authorization_problem=NOT_CONNECTED)
    return refused.values_list("pk", "name", "authorization_problem")


def _findings(data_set: int) -> Causes:
    # The exclusion lets the database use its index of unresolved findings.
    unresolved = Finding.objects.exclude(status=Finding.Status.RESOLVED)
    found = unresolved.filter(connection__data_set=data_set, status=Finding.Status.OPEN)
    rows = found.values_list("pk", "connection__name", "severity", "summary")
    return [(pk, f"{name} ({severity})", summary) for pk, name, severity, summary in rows]


def _tests(data_set: int) -> Causes:
    failing = _active(data_set).filter(checkup__has_failed=True).exclude(check_kind="")
    return failing.values_list("pk", "name", "check_detail")


def _active(data_set: int) -> QuerySet[Connection]:
    return Connection.objects.filter(data_set=data_set, status=Connection.Status.ACTIVE)


_CAUSES: dict[str, Callable[[int], Causes]] = {
    Notice.Kind.APPROVAL: _approvals,
    Notice.Kind.SYNC: _syncs,
    Notice.Kind.RECONNECT: _reconnects,
    Notice.Kind.FINDING: _findings,
    Notice.Kind.TEST: _tests,
}
