"""The queue of runs: asking for one, cancelling it, and recovering those of dead workers."""

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from ..models import Connection, Role, Run
from . import broker
from .access import Access, find
from .refusals import Conflict

SYNC_TASK = "integrations.sync"
MAX_ATTEMPTS = 3


def listed(access: Access) -> QuerySet[Run]:
    access.require(Role.VIEWER)
    return Run.objects.filter(connection__data_set=access.data_set).select_related("connection")


def request(access: Access, connection: Connection, *, full: bool = False) -> Run:
    """Queue a run, or give the one that is already active."""
    access.require(Role.OPERATOR)
    if connection.entry is None or not connection.entry.syncs:
        raise Conflict(f"{connection} has nothing to sync, or its integration is not available.")
    if connection.status == Connection.Status.NEEDS_AUTHORIZATION:
        raise Conflict(f"{connection} needs authorization. Press Connect first.")
    if connection.status != Connection.Status.ACTIVE:
        raise Conflict(f"{connection} is paused. Resume it first.")
    return queue(connection, full=full)


@transaction.atomic
def queue(connection: Connection, *, full: bool) -> Run:
    find(Connection.objects.select_for_update(no_key=True), connection.pk)
    run = connection.runs.filter(status__in=Run.ACTIVE).first() or connection.runs.create(full=full)
    if full and connection.runs.filter(pk=run.pk, status=Run.Status.QUEUED).update(full=True):
        run.full = True
    broker.wake(SYNC_TASK)
    return run


def cancel_active(connection: Connection, reason: str) -> None:
    connection.runs.filter(status__in=Run.ACTIVE).update(
        status=Run.Status.CANCELLED, detail=reason, lease="", finished_at=timezone.now()
    )


@transaction.atomic
def confirm_deletions(access: Access, run: Run) -> None:
    access.require(Role.OPERATOR)
    if not Run.objects.filter(pk=run.pk, held__gt=0).update(held=0):
        raise Conflict("This run holds no deletions. A later run may have replaced them.")
    deleted = run.connection.records.filter(is_held=True).update(
        is_held=False, deleted_at=timezone.now()
    )
    detail = f"{access.caller} confirmed the deletions."
    Run.objects.filter(pk=run.pk).update(deleted=F("deleted") + deleted, detail=detail)
    run.refresh_from_db()


def recover() -> None:
    """Queue again what a dead worker left, and repeat a wake-up that may have been lost."""
    now = timezone.now()
    abandoned = Run.objects.filter(status=Run.Status.RUNNING, lease_expires_at__lt=now)
    abandoned.filter(attempts__gte=MAX_ATTEMPTS).update(
        status=Run.Status.FAILED,
        error_kind="internal",
        detail=f"The worker died {MAX_ATTEMPTS} times during this run. See its log.",
        lease="",
        finished_at=now,
    )
    abandoned.update(status=Run.Status.QUEUED, lease="")
    if Run.objects.filter(status=Run.Status.QUEUED).exists():
        broker.wake(SYNC_TASK)
