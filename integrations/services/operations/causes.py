"""What a data set's channels may be told, as it is stored now.

Causes are found here rather than reported where they arise, so that no crash can lose one.
"""

from collections.abc import Callable, Iterable
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery

from ...models import Call, Channel, Connection, Finding, Notice, Run
from ..connecting.connections import NOT_CONNECTED

# A notice's kind and cause.
Key = tuple[str, str]
# Each row is an id, what it is about, and what there is to say.
_Rows = Iterable[tuple[Any, ...]]


def holding(channel: Channel) -> dict[Key, str]:
    """With the text of each."""
    return {
        (kind, str(pk)): f"{subject}: {detail}"
        for kind, find in _FINDERS.items()
        if kind in channel.kinds
        for pk, subject, detail in find(channel.data_set_id)
    }


def recoveries(channel: Channel) -> dict[Key, str]:
    """What to say if one of these ends. Pausing or deleting a connection mends nothing."""
    if Notice.Kind.RECOVERY not in channel.kinds:
        return {}
    active = _active(channel.data_set_id)
    return {
        (kind, str(pk)): f"{name}: {news}"
        for kind, connections, news in (
            (Notice.Kind.SYNC, active, "Its sync no longer fails."),
            (Notice.Kind.RECONNECT, active, "It is connected again."),
            # An edit clears the last test, and proves nothing.
            (Notice.Kind.TEST, active.exclude(checked_at=None), "It passes its test."),
        )
        if kind in channel.kinds
        for pk, name in connections.values_list("pk", "name")
    }


def _approvals(data_set: int) -> _Rows:
    waiting = Call.awaiting_approval().filter(data_set=data_set)
    rows = waiting.values_list("pk", "connection_name", "caller", "tool")
    return [(pk, name, f"{caller} asks to call {tool}") for pk, name, caller, tool in rows]


def _syncs(data_set: int) -> _Rows:
    ended = Run.objects.filter(connection=OuterRef("pk"), dry_run=False).exclude(
        status__in=[*Run.ACTIVE, Run.Status.CANCELLED]
    )
    last = _active(data_set).values_list(Subquery(ended.order_by("-pk").values("pk")[:1]))
    failed = Run.objects.filter(pk__in=last, status=Run.Status.FAILED)
    return failed.values_list("connection", "connection__name", "detail")


def _reconnects(data_set: int) -> _Rows:
    refused = Connection.objects.filter(
        data_set=data_set, status=Connection.Status.NEEDS_AUTHORIZATION
    ).exclude(authorization_problem=NOT_CONNECTED)
    return refused.values_list("pk", "name", "authorization_problem")


def _findings(data_set: int) -> _Rows:
    found = Finding.still_open().filter(connection__data_set=data_set)
    rows = found.values_list("pk", "connection__name", "severity", "summary")
    return [(pk, f"{name} ({severity})", summary) for pk, name, severity, summary in rows]


def _tests(data_set: int) -> _Rows:
    failing = _active(data_set).filter(checkup__has_failed=True).exclude(check_kind="")
    return failing.values_list("pk", "name", "check_detail")


def _active(data_set: int) -> QuerySet[Connection]:
    return Connection.objects.filter(data_set=data_set, status=Connection.Status.ACTIVE)


_FINDERS: dict[str, Callable[[int], _Rows]] = {
    Notice.Kind.APPROVAL: _approvals,
    Notice.Kind.SYNC: _syncs,
    Notice.Kind.RECONNECT: _reconnects,
    Notice.Kind.FINDING: _findings,
    Notice.Kind.TEST: _tests,
}
