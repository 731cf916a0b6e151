"""Reading and writing batches of records in plain SQL, which is many times faster than the ORM."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db import connection as database
from django.utils import timezone

from ...models import Connection, Record
from . import change_feed
from .rows import Row

_TABLE = Record._meta.db_table
_WRITTEN = (*Row._fields, "sequence", "synced_at", "missing")
_INSERTED = (*_WRITTEN, "external_id", "connection_id", "data_set_id")
# For COPY in binary, which neither side has to escape or parse. The data goes as text: see below.
_TYPES = (
    *["text"] * 5,
    "timestamptz",
    "text",
    "int8",
    "timestamptz",
    "int2",
    "text",
    "int8",
    "int8",
)


class Stored(NamedTuple):
    pk: int
    content_hash: str
    version: str
    deleted: bool
    missing: int


@dataclass
class Plan:
    """What a batch needs written. An unchanged record needs nothing."""

    new: list[tuple[str, Row]] = field(default_factory=list)
    rewritten: list[tuple[int, Row]] = field(default_factory=list)
    # The same content, but with a new version, or after being missed.
    confirmed: list[tuple[int, str]] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)
    revived: int = 0
    unchanged: int = 0


def look_up(connection_id: int, keys: list[str]) -> dict[str, Stored]:
    if not keys:
        return {}
    columns = "external_id, r.id, content_hash, version, deleted_at IS NOT NULL, missing"
    # One look-up by key for each, whatever the planner believes about a table that is growing fast.
    if database.vendor == "postgresql":
        sql = (
            f"SELECT {columns} FROM json_array_elements_text(%s) AS wanted, LATERAL "
            f"(SELECT * FROM {_TABLE} WHERE connection_id = %s AND external_id = value LIMIT 1) r"
        )
    else:
        sql = (
            f"SELECT {columns} FROM json_each(%s) CROSS JOIN {_TABLE} r "
            "WHERE connection_id = %s AND external_id = value"
        )
    with database.cursor() as cursor:
        cursor.execute(sql, [json.dumps(keys), connection_id])
        return {row[0]: Stored._make(row[1:]) for row in cursor.fetchall()}


def write(source: Connection, plan: Plan) -> None:
    """Inside the lease's transaction, so nobody else writes this connection's records."""
    if plan.new or plan.rewritten:
        adapt = database.ops.adapt_datetimefield_value
        shared = (change_feed.advance(source.data_set_id), adapt(timezone.now()), 0)
        _insert(plan.new, shared, (source.pk, source.data_set_id))
        assignments = ", ".join(f"{column} = %s" for column in _WRITTEN)
        _update(
            f"{assignments}, deleted_at = NULL, deleted_by_run = NULL",
            [(*_values(row, adapt), *shared, pk) for pk, row in plan.rewritten],
        )
    _update("version = %s, missing = 0", [(version, pk) for pk, version in plan.confirmed])
    for start in range(0, len(plan.gone), 10_000):
        chunk = Record.objects.filter(pk__in=plan.gone[start : start + 10_000])
        chunk.filter(deleted_at=None).update(missing=Record.Missing.PROPOSED)


def _insert(new: list[tuple[str, Row]], shared: tuple[Any, ...], owners: tuple[int, int]) -> None:
    into = f"{_TABLE} ({', '.join(_INSERTED)})"
    with database.cursor() as cursor, database.wrap_database_errors:
        if database.vendor == "postgresql":
            with cursor.copy(f"COPY {into} FROM STDIN (FORMAT binary)") as copy:
                copy.set_types(_TYPES)
                for key, row in new:
                    # Binary jsonb is a version byte and then the text.
                    data = row.data and f"\x01{row.data}"
                    copy.write_row((*row[:-1], data, *shared, key, *owners))
        else:
            marks = ", ".join(["%s"] * len(_INSERTED))
            adapt = database.ops.adapt_datetimefield_value  # Once: `database` is a slow proxy.
            rows = [(*_values(row, adapt), *shared, key, *owners) for key, row in new]
            cursor.executemany(f"INSERT INTO {into} VALUES ({marks})", rows)


def _values(row: Row, adapt: Callable[[Any], Any]) -> tuple[Any, ...]:
    return *row[:-2], adapt(row.updated_at), row.data


def _update(assignments: str, rows: list[Any]) -> None:
    if rows:
        with database.cursor() as cursor:
            cursor.executemany(f"UPDATE {_TABLE} SET {assignments} WHERE id = %s", rows)
