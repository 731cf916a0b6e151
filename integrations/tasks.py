"""Celery tasks. Each only looks for work in the database, so a doubled message does no harm."""

import threading
from typing import Any

from celery import shared_task
from celery.signals import worker_ready, worker_shutting_down

from .models import Call
from .services.calling import audit, calls
from .services.connecting import oauth
from .services.operations import broker
from .services.search import indexer
from .services.sync import deletions, engine, runs, schedules, store

# Fewer than the worker has threads, so that long syncs never hold up the short tasks.
SYNCS_AT_ONCE = 4
INDEXERS_AT_ONCE = 2

_sync_slots = threading.Semaphore(SYNCS_AT_ONCE)
_index_slots = threading.Semaphore(INDEXERS_AT_ONCE)


@shared_task(name=runs.SYNC_TASK)
def sync() -> None:
    # With no slot free, the run is taken by the next sync that ends.
    if _sync_slots.acquire(blocking=False):
        try:
            engine.work_through_queue()
        finally:
            _sync_slots.release()


@shared_task(name=indexer.INDEX_TASK)
def index() -> None:
    # With no slot free, those at work come to it: they go on until nothing is behind.
    if _index_slots.acquire(blocking=False):
        try:
            indexer.catch_up_all()
        finally:
            _index_slots.release()


@shared_task(name="integrations.sweep")
def sweep() -> None:
    broker.note_worker_is_alive()
    schedules.queue_due()
    runs.recover()
    indexer.wake_if_behind()
    calls.settle_overdue(Call.objects.all())
    audit.prune()
    deletions.purge_old()


@shared_task(name="integrations.renew")
def renew() -> None:
    oauth.renew_idle()


@worker_ready.connect
def _catch_up(**_: Any) -> None:
    sweep.delay()


@worker_shutting_down.connect
def _hand_runs_back(**_: Any) -> None:
    store.stopping.set()
