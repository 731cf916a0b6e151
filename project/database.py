"""Bringing the database up to date, and telling whether it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from django.conf import settings
from django.core.management import CommandError
from django.db import Error, connection

from integrations.services.storage import formats

from .locks import file_lock

_TOO_NEW = (
    "A newer Tidegate has migrated this database, and this one could damage it. Run that version, "
    "or restore a backup from before the upgrade into an empty database."
)


def migrate() -> None:
    """Of several processes that start together, one migrates and the others wait."""
    with exclusively("database"):
        applied, newest = formats.applied(), formats.newest()
        if applied - newest:
            raise CommandError(_TOO_NEW)
        if applied != newest:
            formats.migrate()


def problem() -> str | None:
    """Why the database cannot be used yet, and what to do about it."""
    try:
        connection.close()
        applied, newest = formats.applied(), formats.newest()
    except Error as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        return f"The database cannot be used: {cause}. Check it, and TIDEGATE_DATABASE_URL."
    if applied == newest:
        return None
    if applied - newest:
        return _TOO_NEW
    return (
        "The database is not set up for this version yet. Run `tidegate serve` first, with the "
        f"same TIDEGATE_ variables. The data folder is {settings.DATA_DIR}."
    )


def checkpoint() -> None:
    """Empty SQLite's log into the main file, so that a copy of that file alone is complete."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def exclusively(name: Literal["database", "keys"]) -> Iterator[None]:
    """Take turns with the processes of every host. Closing the connection ends the turn."""
    with file_lock(name):
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_lock(%s)", [int.from_bytes(name.encode())])
        try:
            yield
        finally:
            connection.close()
