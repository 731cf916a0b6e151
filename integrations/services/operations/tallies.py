"""Adding calls and runs to the tallies, each exactly once.

A read is added in the transaction that stores it. Any other call, and a run, is added by
`roll_up` after its end, in the transaction that deletes its `Uncounted` row.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from ...models import Call, LastSuccess, Run, Tally, Uncounted

HOURS_KEPT_FOR = timedelta(days=90)
DURATION_BOUNDS_MS = (10, 50, 250, 1000, 5000, 30_000)
DURATION_LABELS = (*map(str, DURATION_BOUNDS_MS), "more")
RECORD_OUTCOMES = ("added", "changed", "deleted", "skipped")
BATCH = 500
MAX_BATCHES = 40

_ANSWERED = (Call.Status.SUCCEEDED, Call.Status.FAILED)

# By hour, data set, kind and label.
_Amounts = Counter[tuple[int, int, str, str]]


def hour_of(moment: datetime) -> int:
    return int(moment.timestamp()) // 3600


def roll_up() -> None:
    """Any number of processes may do this at once."""
    for _ in range(MAX_BATCHES):
        if not (_ended().exists() and _count_batch()):
            break
    oldest = hour_of(timezone.now() - HOURS_KEPT_FOR)
    Tally.objects.filter(hour__gt=Tally.ALL_TIME, hour__lt=oldest).delete()


def add_calls(calls: Iterable[Call]) -> None:
    """Inside the transaction that makes sure that they are not added again."""
    _add(_of_calls(calls))


def _ended() -> QuerySet[Uncounted]:
    """Also those that have been deleted since."""
    pending = Call.objects.filter(pk=OuterRef("call_id"), status=Call.Status.PENDING)
    active = Run.objects.filter(pk=OuterRef("run_id"), status__in=Run.ACTIVE)
    return Uncounted.objects.filter(~Exists(pending), ~Exists(active))


@transaction.atomic
def _count_batch() -> bool:
    taken = list(_ended().select_for_update(skip_locked=True)[:BATCH])
    calls = Call.objects.filter(pk__in=[row.call_id for row in taken if row.call_id])
    runs = list(
        Run.objects.filter(pk__in=[row.run_id for row in taken if row.run_id], dry_run=False)
        .annotate(data_set_id=F("connection__data_set"))
        .order_by("connection")
    )
    amounts = _of_calls(calls.only("data_set", "created_at", "status", "duration_ms"))
    for run in runs:
        where = hour_of(run.finished_at or run.created_at), run.data_set_id
        amounts[*where, Tally.Kind.RUNS, run.status] += 1
        for outcome in RECORD_OUTCOMES:
            amounts[*where, Tally.Kind.RECORDS, outcome] += getattr(run, outcome)
        _note_success(run)
    _add(amounts)
    Uncounted.objects.filter(pk__in=[row.pk for row in taken]).delete()
    return bool(taken)


def _note_success(run: Run) -> None:
    # A source with one unreadable item is still being kept up to date.
    is_success = run.status in (Run.Status.SUCCEEDED, Run.Status.PARTIAL) and not run.error_kind
    if is_success and (at := run.finished_at):
        last = LastSuccess.objects.filter(pk=run.connection_id)
        if not last.get_or_create(defaults={"pk": run.connection_id, "at": at})[1]:
            last.filter(at__lt=at).update(at=at)


def _of_calls(calls: Iterable[Call]) -> _Amounts:
    # Alike ones are grouped first, because this loop runs for every call.
    alike = Counter(
        (hour_of(call.created_at), call.data_set_id, call.status, call.duration_ms)
        for call in calls
    )
    amounts: _Amounts = Counter()
    for (hour, data_set, status, milliseconds), count in alike.items():
        amounts[hour, data_set, Tally.Kind.CALLS, status] += count
        if milliseconds or status in _ANSWERED:
            within = DURATION_LABELS[bisect_left(DURATION_BOUNDS_MS, milliseconds)]
            amounts[hour, data_set, Tally.Kind.DURATIONS, within] += count
            amounts[hour, data_set, Tally.Kind.MILLISECONDS, ""] += milliseconds * count
    return amounts


def _add(amounts: _Amounts) -> None:
    for (_, data_set, kind, label), amount in list(amounts.items()):
        amounts[Tally.ALL_TIME, data_set, kind, label] += amount
    # In one order, so that two processes never wait for each other's rows.
    rows = sorted((*key, amount) for key, amount in amounts.items() if amount)
    table = Tally._meta.db_table
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {table} (hour, data_set_id, kind, label, amount) "
            "VALUES (%s, %s, %s, %s, %s) ON CONFLICT (hour, data_set_id, kind, label) "
            f"DO UPDATE SET amount = {table}.amount + excluded.amount",
            rows,
        )
