"""Taking turns with the other processes that use the same data folder."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings


@contextmanager
def file_lock(name: str) -> Iterator[None]:
    with (settings.DATA_DIR / f"{name}.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
