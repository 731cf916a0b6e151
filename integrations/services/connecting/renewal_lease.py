"""The right to renew a connection's tokens, which one process has at a time.

It lapses soon after its holder dies. The holder may have spent the refresh token, and providers
that forgive a second use do so only briefly.
"""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import Error
from django.db.models import Q, QuerySet
from django.utils import timezone

from ...models import Connection
from .. import heartbeat

DURATION = timedelta(seconds=6)
EXTEND_SECONDS = 1
# After an outage of the database every lease has lapsed, and a living holder must get there first.
TAKE_OVER_SECONDS = 3
LONGEST_SECONDS = 300


def is_abandoned() -> Q:
    return Q(renewal_lease__gt="", renewal_lease_ends_at__lt=timezone.now())


@contextmanager
def held(row: QuerySet[Connection]) -> Iterator[None]:
    mine = row.filter(renewal_lease=_take(row))

    def extend() -> None:
        mine.update(renewal_lease_ends_at=timezone.now() + DURATION)

    try:
        with heartbeat.beating(extend, every=EXTEND_SECONDS, at_most=LONGEST_SECONDS):
            yield
    finally:
        with suppress(Error):  # It lapses by itself.
            mine.update(renewal_lease="")


def _take(row: QuerySet[Connection]) -> str:
    token, patient_until = uuid.uuid4().hex, time.monotonic() + TAKE_OVER_SECONDS
    while row.exists():
        free = Q(renewal_lease="") | (is_abandoned() if time.monotonic() > patient_until else Q())
        ends_at = timezone.now() + DURATION
        if row.filter(free).update(renewal_lease=token, renewal_lease_ends_at=ends_at):
            break
        time.sleep(0.05)
    return token
