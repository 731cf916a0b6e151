"""The queue of runs: asking for one, cancelling it, and recovering those of dead workers."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from ...models import Connection, Role, Run
from .. import listing
from ..access import Access, find
from ..operations import broker
from ..refusals import Conflict

SYNC_TASK = "integrations.sync"
SYNCS_AT_ONCE = 4  # in each worker
MAX_ATTEMPTS = 3
RUNS_KEPT = 200
RESTORABLE_FOR = timedelta(days=30)


def listed(access: Access) -> QuerySet[Run]:
    access.require(Role.VIEWER)
    return Run.objects.filter(connection__data_set=access.data_set).select_related("connection")


def matching(access: Access, *, connection: int | None = None, status: str = "") -> QuerySet[Run]:
    access.require(Role.VIEWER)
    rows = Run.objects.filter(status=status) if status else Run.objects.all()
    return listing.of_connections(rows, access.connections(), connection)


def request(
    access: Access, connection: Connection, *, full: bool = False, dry_run: bool = False
) -> Run:
    """Queue a run, or give the one that is already active."""
    access.require(Role.OPERATOR)
    if not connection.syncs:
        raise Conflict(f"{connection} has nothing to sync, or its integration is not available.")
    if connection.status == Connection.Status.NEEDS_AUTHORIZATION:
        raise Conflict(f"{connection} needs authorization. Press Connect first.")
    if connection.status != Connection.Status.ACTIVE:
        raise Conflict(f"{connection} is paused. Resume it first.")
    run = queue(connection, full=full, dry_run=dry_run)
    if run.dry_run != dry_run:
        raise Conflict(f"{run} of {connection} is active. Wait for it, or cancel it.")
    return run


@transaction.atomic
def queue(
    connection: Connection, *, full: bool, dry_run: bool = False, is_scheduled: bool = False
) -> Run:
    lock(connection.pk)
    active = connection.runs.filter(status__in=Run.ACTIVE)
    if full and not is_scheduled:
        waiting = active.filter(status=Run.Status.QUEUED, dry_run=dry_run)
        waiting.update(full=True, is_scheduled=False, has_checkpoint=False)
    broker.wake(SYNC_TASK)
    return active.first() or connection.runs.create(
        full=full, dry_run=dry_run, is_scheduled=is_scheduled
    )


def lock(connection_id: int) -> Connection:
    """Take this before changing a connection's runs or records, so that locks have one order."""
    return find(Connection.objects.select_for_update(no_key=True), connection_id)


def cancel(access: Access, run: Run) -> None:
    """What it has stored so far stays."""
    access.require(Role.OPERATOR)
    if not _cancel(Run.objects.filter(pk=run.pk), f"{access.caller} cancelled it."):
        raise Conflict("This run has already ended.")
    run.refresh_from_db()


def cancel_active(connection: Connection, reason: str) -> None:
    _cancel(lock(connection.pk).runs.all(), reason)


def _cancel(runs: QuerySet[Run], reason: str) -> int:
    return runs.filter(status__in=Run.ACTIVE).update(
        status=Run.Status.CANCELLED, detail=reason, lease="", finished_at=timezone.now()
    )


def prune(connection: Connection) -> None:
    """Keep the latest runs, and any whose deletions can still be confirmed or restored."""
    if oldest := connection.runs.order_by("-pk").values_list("pk", flat=True)[RUNS_KEPT:].first():
        restorable = Q(deleted__gt=0, created_at__gt=timezone.now() - RESTORABLE_FOR)
        connection.runs.filter(pk__lte=oldest, held=0).exclude(restorable).delete()


def recover() -> None:
    """Queue again what a dead worker left, and repeat a wake-up that may have been lost."""
    now = timezone.now()
    abandoned = Run.objects.filter(status=Run.Status.RUNNING, lease_expires_at__lt=now)
    abandoned.filter(attempts__gte=MAX_ATTEMPTS).update(
        status=Run.Status.FAILED,
        error_kind="internal",
        detail=f"The worker died {MAX_ATTEMPTS} times during this run, or lost the database. "
        "See its log.",
        lease="",
        finished_at=now,
    )
    abandoned.update(status=Run.Status.QUEUED, lease="")
    if Run.objects.filter(status=Run.Status.QUEUED).exists():
        # Several, because each fills one slot, and may reach a worker that has none free.
        for _ in range(SYNCS_AT_ONCE):
            broker.wake(SYNC_TASK)
