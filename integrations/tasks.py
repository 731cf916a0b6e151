"""Celery tasks. Each only looks for work in the database, so a doubled message does no harm."""

import logging
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

from celery import shared_task
from celery.signals import worker_ready, worker_shutting_down
from django.db import connection

from .models import Call
from .services.calling import audit, calls
from .services.connecting import oauth
from .services.operations import checkups, delivery, notices, tallies, worker
from .services.search import indexer
from .services.storage import vault
from .services.sync import deletions, engine, runs, schedules
from .services.team import key_changes

logger = logging.getLogger(__name__)

Work = Callable[[], None]


def at_most(threads: int) -> Callable[[Work], Work]:
    """Drop a message that finds all these threads busy, so that other tasks always find one."""
    slots = threading.Semaphore(threads)

    def limit(work: Work) -> Work:
        @wraps(work)
        def limited() -> None:
            if slots.acquire(blocking=False):
                try:
                    work()
                finally:
                    slots.release()

        return limited

    return limit


@shared_task(name=runs.SYNC_TASK)
@at_most(runs.SYNCS_AT_ONCE)
def sync() -> None:
    if _has_the_key():
        engine.work_through_queue()


@shared_task(name=indexer.INDEX_TASK)
@at_most(2)
def index() -> None:
    indexer.catch_up_all()


@shared_task(name="integrations.renew")
@at_most(1)
def renew() -> None:
    if _has_the_key():
        oauth.renew_idle()


@shared_task(name="integrations.verify")
@at_most(1)
def verify() -> None:
    checkups.run_due(worker.stopping.is_set)


@shared_task(name="integrations.notify")
@at_most(1)
def notify() -> None:
    notices.sweep()
    delivery.start_senders()


@shared_task(name="integrations.sweep")
@at_most(1)
def sweep() -> None:
    for step in (
        worker.note_alive,
        schedules.queue_due,
        runs.recover,
        indexer.wake_if_behind,
        _settle_calls,
        tallies.roll_up,
        audit.prune,
        key_changes.prune,
        deletions.purge_old,
    ):
        try:
            step()
        except Exception:
            logger.exception("A step of the sweep failed. The others go on.")
            connection.close()


def _settle_calls() -> None:
    calls.settle_overdue(Call.objects.all())


def _has_the_key() -> bool:
    """Without it, this worker would spoil work that another can do."""
    if not (has_it := vault.has_the_key()):
        logger.error("This worker leaves all that needs secrets to others. %s", vault.key_problem())
    return has_it


@worker_ready.connect
def _catch_up(**_: Any) -> None:
    sweep.delay()


@worker_shutting_down.connect
def _hand_runs_back(**_: Any) -> None:
    worker.stopping.set()
