"""Keeping the audit log. Reads are written in batches, so that they do not wait for the disk."""

import atexit
import logging
import threading
import time
import uuid
from datetime import datetime, timedelta
from functools import cache

from django.db import Error, connection, connections, transaction
from django.utils import timezone

from ...models import Call, DataSet, Uncounted
from ..operations import tallies

logger = logging.getLogger(__name__)

FLUSH_SECONDS = 0.5

_pending: list[Call] = []
_batch: list[Call] = []
_flushing = threading.Lock()


def first_id_at(moment: datetime) -> uuid.UUID:
    """Calls have version 7 ids, which sort by time, so the log is paged and pruned by its key."""
    return uuid.UUID(int=max(int(moment.timestamp() * 1000), 0) << 80)


def record_soon(call: Call) -> None:
    _pending.append(call)
    _start_writer()


def prune() -> None:
    """Apply each data set's retention, a bounded number of rows at a time."""
    uncounted = Uncounted.objects.exclude(call_id=None).values("call_id")
    for data_set in DataSet.objects.all():
        cutoff = timezone.now() - timedelta(days=data_set.audit_days)
        old = data_set.calls.filter(pk__lt=first_id_at(cutoff)).exclude(status=Call.Status.PENDING)
        Call.objects.filter(pk__in=old.exclude(pk__in=uncounted).values("pk")[:20_000]).delete()


@atexit.register
def flush() -> None:
    with _flushing:
        # One that failed goes again unchanged, so that either all of it is new or none is.
        _write_batch()
        _batch.extend(_pending[:])
        del _pending[: len(_batch)]
        _write_batch()


def _write_batch() -> None:
    if _batch:
        # A data set may have been deleted since.
        wanted = {call.data_set_id for call in _batch}
        existing = set(DataSet.objects.filter(pk__in=wanted).values_list("pk", flat=True))
        _insert([call for call in _batch if call.data_set_id in existing])
        _batch.clear()


@transaction.atomic
def _insert(calls: list[Call]) -> None:
    """In plain SQL, because with the ORM this was the largest single cost of a call."""
    fields, database = Call._meta.concrete_fields, connections["default"]
    converted = [
        (n, f) for n, f in enumerate(fields) if f.name in ("id", "created_at", "arguments")
    ]
    rows = [[vars(call)[field.attname] for field in fields] for call in calls]
    for row in rows:
        for place, field in converted:
            row[place] = field.get_db_prep_save(row[place], database)
    columns = ", ".join(f'"{field.column}"' for field in fields)
    with database.cursor() as cursor:
        # A batch is sent again if the reply to its commit was lost.
        cursor.executemany(
            f"INSERT INTO {Call._meta.db_table} ({columns}) "
            f"VALUES ({', '.join(['%s'] * len(fields))}) ON CONFLICT DO NOTHING",
            rows,
        )
        if cursor.rowcount > 0:
            tallies.add_calls(calls)


@cache
def _start_writer() -> None:
    threading.Thread(target=_keep_flushing, name="audit", daemon=True).start()


def _keep_flushing() -> None:
    while True:
        time.sleep(FLUSH_SECONDS)
        try:
            flush()
        except Error as error:
            logger.warning("The audit log could not be written, and waits in memory: %s", error)
            connection.close()
