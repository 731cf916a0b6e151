"""Testing each active connection about once an hour."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, as_completed, wait
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from ...models import Checkup, Connection, Run
from ..connecting import verification
from ..connecting.verification import Verdict
from ..storage import vault

logger = logging.getLogger(__name__)

EVERY = timedelta(hours=1)
SOONEST = timedelta(minutes=10)
# Refused credentials stay refused, and sending them often could lock the account.
AFTER_REFUSAL = timedelta(days=1)
AT_ONCE = 16
# Then the next round takes over, on whichever worker is free.
ROUND_SECONDS = 50


def run_due(is_stopping: Callable[[], bool] = lambda: False) -> None:
    if not vault.has_the_key():
        return  # Each test would fail, through no fault of its connection.
    _enrol()
    running: dict[Future[Verdict], Connection] = {}
    deadline = time.monotonic() + ROUND_SECONDS
    for connection in _claimed():
        if _needs_test(connection):
            running[verification.start_unattended(connection)] = connection
        patience = None if len(running) >= AT_ONCE else 0
        for ended in wait(running, patience, FIRST_COMPLETED).done:
            _settle(running.pop(ended), ended.result())
        if is_stopping() or time.monotonic() > deadline:
            break
    for ended in as_completed(running):
        _settle(running[ended], ended.result())


def next_turn(pk: int, now: datetime) -> datetime:
    """Each connection has its own moment of the hour, so they stay spread after an outage too."""
    period, earliest = EVERY.total_seconds(), (now + SOONEST).timestamp()
    # Steps of the golden ratio fall evenly, however many there are.
    moment = pk * 0.6180339887 % 1 * period
    return datetime.fromtimestamp(earliest + (moment - earliest) % period, UTC)


def _enrol() -> None:
    now, new = timezone.now(), Connection.objects.filter(checkup=None).values_list("pk", flat=True)
    rows = [Checkup(connection_id=pk, due_at=next_turn(pk, now)) for pk in new]
    with suppress(IntegrityError):  # One has just been deleted. The next round adds the others.
        Checkup.objects.bulk_create(rows, batch_size=500, ignore_conflicts=True)


def _claimed() -> Iterator[Connection]:
    """Moving the time on is the claim. If the worker then dies, that turn is missed."""
    now = timezone.now()
    due = Checkup.objects.filter(due_at__lte=now)
    active = Connection.objects.filter(status=Connection.Status.ACTIVE).select_related("checkup")
    in_turn = due.filter(connection__status=Connection.Status.ACTIVE).order_by("due_at")
    for pk in in_turn.values_list("pk", flat=True):
        if due.filter(pk=pk).update(due_at=next_turn(pk, now)):
            yield from active.filter(pk=pk)


def _needs_test(connection: Connection) -> bool:
    now, tested_at = timezone.now(), connection.checked_at
    if tested_at is None:
        return True  # Its settings are new, so no earlier run speaks for them.
    ended = connection.runs.filter(dry_run=False).exclude(status__in=Run.ACTIVE)
    run = ended.filter(finished_at__gt=tested_at).order_by("pk").last()
    proved_at = run.finished_at if run and run.status == Run.Status.SUCCEEDED else None
    if connection.check_kind:
        is_refused = connection.check_kind == "auth" and connection.checkup.has_failed
        return not is_refused or proved_at is not None or now - tested_at >= AFTER_REFUSAL
    if proved_at is None or proved_at <= now - EVERY:
        return True
    _settle(connection, Verdict(True, "A sync succeeded, so no test was needed."), proved_at)
    return False


@transaction.atomic
def _settle(connection: Connection, verdict: Verdict, at: datetime | None = None) -> None:
    if verification.remember(connection, verdict, at):
        Checkup.objects.filter(pk=connection.pk).update(has_failed=not verdict.ok)
        if not verdict.ok:
            where = connection.name, connection.data_set.slug
            logger.warning("The scheduled test of %r in %r failed: %s", *where, verdict.detail)
