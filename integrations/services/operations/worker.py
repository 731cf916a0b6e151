"""Whether any worker is alive, and whether the one in this process should stop."""

import threading
from datetime import datetime, timedelta

from django.utils import timezone

from ...models import Installation

SILENCE_ALLOWED = timedelta(seconds=45)

# Long work looks at this between its steps. Runs then go back into the queue.
stopping = threading.Event()


def note_alive() -> None:
    Installation.set(worker_seen_at=timezone.now())


def seen_at() -> datetime | None:
    return Installation.objects.values_list("worker_seen_at", flat=True).first()


def is_alive() -> bool:
    last = seen_at()
    return last is not None and timezone.now() - last < SILENCE_ALLOWED
