"""A worker's hold on a run. Every commit proves it, so a worker that lost it can change nothing."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from typing import Any, Self

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from ...models import Connection, Run
from .. import heartbeat

DURATION = timedelta(seconds=45)
_PROGRESS = (
    *("added", "changed", "unchanged", "deleted", "skipped", "held"),
    *("skipped_items", "has_checkpoint"),
)


class Interrupted(BaseException):
    """The run must stop now. Not an Exception, so that a manager's `except` lets it pass."""


class Lease:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._row = Run.objects.filter(pk=run.pk, lease=run.lease)

    @classmethod
    def take_next(cls, **only: Any) -> Self | None:
        queued = Run.objects.filter(status=Run.Status.QUEUED, **only)
        while pk := queued.order_by("pk").values_list("pk", flat=True).first():
            now, token = timezone.now(), uuid.uuid4().hex
            queued.filter(pk=pk).update(
                status=Run.Status.RUNNING,
                lease=token,
                lease_expires_at=now + DURATION,
                started_at=now,
                attempts=F("attempts") + 1,
            )
            if run := Run.objects.select_related("connection").filter(pk=pk, lease=token).first():
                return cls(run)
        return None

    @contextmanager
    def committing(self) -> Iterator[None]:
        """A transaction that also stores the run's counts."""
        with transaction.atomic():
            rows = Connection.objects.select_for_update(no_key=True)
            if not (rows.filter(pk=self.run.connection_id).values("pk") and self._extend()):
                raise Interrupted
            yield
            self._row.update(**{name: getattr(self.run, name) for name in _PROGRESS})

    def release(self, status: Run.Status, **values: Any) -> None:
        self._row.update(status=status, lease="", **values)

    def kept_alive(self) -> AbstractContextManager[None]:
        return heartbeat.beating(self._extend, every=DURATION.total_seconds() / 4)

    def _extend(self) -> bool:
        return bool(self._row.update(lease_expires_at=timezone.now() + DURATION))
