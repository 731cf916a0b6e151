"""The index on SQLite: an FTS5 table."""

from collections import Counter

from django.db import connection as database

from ...models import Record
from .index import Entry, Query

_TABLE = "integrations_search_entry"
# A row's id is its connection's id above its record's, so a filter by connection reads no row.
_RECORD_BITS = 40
_RECORD_ID = f"{_TABLE}.rowid & {2**_RECORD_BITS - 1}"
_TITLE_WEIGHT = 10
_IS_LIVE = (
    f"AND EXISTS (SELECT 1 FROM {Record._meta.db_table} "
    f"WHERE id = {_RECORD_ID} AND deleted_at IS NULL)"
)


def encode(title: list[str], text: Counter[str]) -> tuple[str, str]:
    return " ".join(title), " ".join(text.elements())


def write(entries: list[Entry]) -> None:
    # In the order of their ids, or FTS5 writes a segment for each row.
    rows = sorted(
        (entry.connection_id << _RECORD_BITS | entry.record_id, *entry.terms) for entry in entries
    )
    with database.cursor() as cursor:
        cursor.executemany(f"DELETE FROM {_TABLE} WHERE rowid = %s", [row[:1] for row in rows])
        cursor.executemany(
            f"INSERT INTO {_TABLE} (rowid, title, text) VALUES (%s, %s, %s)",
            [row for row in rows if row[1] or row[2]],
        )


def tidy() -> None:
    """FTS5 merges its segments as it writes."""


def best(query: Query) -> list[int]:
    connections, parameters = query.connections
    with database.cursor() as cursor:
        cursor.execute(
            f"SELECT {_RECORD_ID} FROM {_TABLE} "
            f"WHERE {_TABLE} MATCH %s AND EXISTS (SELECT 1 FROM ({connections}) AS readable "
            f"WHERE readable.id = {_TABLE}.rowid >> {_RECORD_BITS}) "
            f"{_IS_LIVE if query.skips_deleted else ''} "
            f"ORDER BY bm25({_TABLE}, {_TITLE_WEIGHT}, 1), rowid LIMIT %s OFFSET %s",
            [
                " ".join(f'"{term}"' for term in query.terms),
                *parameters,
                query.limit,
                query.offset,
            ],
        )
        return [row[0] for row in cursor.fetchall()]
