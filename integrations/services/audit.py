"""The audit log. Reads are written in batches, so that they do not wait for the disk."""

import atexit
import logging
import os
import threading
import time
import uuid
from functools import cache

from django.db import Error, connection
from django.db.models import QuerySet

from ..models import Call, DataSet
from .access import Access

logger = logging.getLogger(__name__)

FLUSH_SECONDS = 0.5

_pending: list[Call] = []
_flushing = threading.Lock()


def new_id() -> uuid.UUID:
    """A version 7 UUID. They sort by time, so the log is paged and appended by its key."""
    milliseconds, nanoseconds = divmod(time.time_ns(), 1_000_000)
    fraction, random = nanoseconds * 4096 // 1_000_000, int.from_bytes(os.urandom(8)) >> 2
    return uuid.UUID(int=milliseconds << 80 | 7 << 76 | fraction << 64 | 2 << 62 | random)


def record_soon(call: Call) -> None:
    _pending.append(call)
    _start_writer()


def listed(access: Access) -> QuerySet[Call]:
    """A person sees every call, an agent its own."""
    flush()
    calls = access.data_set.calls.all()
    return calls.filter(agent_id=access.caller.agent.pk) if access.caller.agent else calls


@atexit.register
def flush() -> None:
    with _flushing:
        if batch := _pending[:]:
            # A data set may have been deleted since.
            wanted = {call.data_set_id for call in batch}
            existing = set(DataSet.objects.filter(pk__in=wanted).values_list("pk", flat=True))
            Call.objects.bulk_create(
                [call for call in batch if call.data_set_id in existing], ignore_conflicts=True
            )
            del _pending[: len(batch)]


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
