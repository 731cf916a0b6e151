"""Bringing the database up to date, and telling whether it is."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor

from integrations.services.storage import formats

from .locks import file_lock

_ADVISORY_LOCK = int.from_bytes(b"tidegate")


def migrate() -> None:
    with _exclusively():
        if _is_behind():
            formats.migrate()


def problem() -> str | None:
    """Why the database cannot be used yet, and what to do about it."""
    try:
        connection.close()
        if not _is_behind():
            return None
    except Error as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        return f"The database cannot be used: {cause}. Check it, and TIDEGATE_DATABASE_URL."
    return (
        "The database is not set up for this version yet. Run `tidegate serve` first, with the "
        f"same TIDEGATE_ variables. The data folder is {settings.DATA_DIR}."
    )


def checkpoint() -> None:
    """Empty SQLite's log into the main file, so that a copy of that file alone is complete."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def _exclusively() -> Iterator[None]:
    """Of several processes that start together, one migrates and the others wait."""
    with file_lock("database"):
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        try:
            yield
        finally:
            connection.close()  # This also frees the advisory lock.
