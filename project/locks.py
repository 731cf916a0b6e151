"""Taking turns with the other processes that use the same data folder."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection


@contextmanager
def file_lock(name: str) -> Iterator[None]:
    if connection.vendor == "postgresql" and settings.CELERY_BROKER_URL.startswith("redis"):
        yield  # The folder holds nothing to take turns over, and may be read-only.
        return
    with (settings.DATA_DIR / f"{name}.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
