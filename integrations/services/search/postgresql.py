"""The index on PostgreSQL: a tsvector for each record, under GIN."""

from collections import Counter

from django.db import connection as database
from django.db import transaction
lazy from psycopg import Cursor

from ...models import Record
from .index import Entry, Query

_TABLE = "integrations_search_entry"
# ts_rank hardly tells five occurrences from more, and takes a term with no positions as one.
_POSITIONS = ["", "", ":2,3", ":2,3,4", ":2,3,4,5", ":2,3,4,5,6"]
_MAX_REPEATED_TERMS = 5000
_IS_LIVE = (
    f"AND EXISTS (SELECT FROM {Record._meta.db_table} WHERE id = record_id AND deleted_at IS NULL)"
)


def encode(title: list[str], text: Counter[str]) -> tuple[str, str]:
    """Parsing a tsvector is slow, so only the terms that need positions are written as one."""
    repeated = [term + _POSITIONS[min(count, 5)] for term, count in text.items() if count > 1]
    weighted = [f"{term}:1A" for term in title] + repeated[:_MAX_REPEATED_TERMS]
    return " ".join(weighted), " ".join(text)


def write(entries: list[Entry]) -> None:

    kept = [entry for entry in entries if any(entry.terms)]
    with database.cursor() as cursor:
        _allow_memory()
        cursor.execute(
            f"DELETE FROM {_TABLE} WHERE record_id = ANY(%s::bigint[])",
            [[entry.record_id for entry in entries]],
        )
        # Unlike Django's cursor, this one sends the batch apart from the SQL, unquoted.
        with database.wrap_database_errors, Cursor(database.connection) as bound:
            bound.execute(
                f"INSERT INTO {_TABLE} SELECT record_id, connection_id, "
                "array_to_tsvector(string_to_array(plain, ' ')) || weighted::tsvector "
                "FROM unnest(%b::bigint[], %b::bigint[], %b::text[], %b::text[]) "
                "AS given(record_id, connection_id, weighted, plain)",
                [
                    [entry.record_id for entry in kept],
                    [entry.connection_id for entry in kept],
                    [entry.terms[0] for entry in kept],
                    [entry.terms[1] for entry in kept],
                ],
            )


def tidy() -> None:
    # GIN gathers new entries in a list that every search has to read through.
    with database.cursor() as cursor:
        cursor.execute("SELECT gin_clean_pending_list('integrations_search_terms')")


@transaction.atomic
def best(query: Query) -> list[int]:
    connections, parameters = query.connections
    with database.cursor() as cursor:
        _allow_memory()
        # Ranked as alternatives: ts_rank judges a conjunction by distances, which are not kept.
        # "+ 0" keeps the planner off the connections' index, which it overrates after a sync.
        cursor.execute(
            f"SELECT record_id FROM {_TABLE} "
            f"WHERE terms @@ %s::tsquery AND connection_id + 0 IN ({connections}) "
            f"{_IS_LIVE if query.skips_deleted else ''} "
            "ORDER BY ts_rank(terms, %s::tsquery) DESC, length(terms), record_id "
            "LIMIT %s OFFSET %s",
            [
                " & ".join(query.terms),
                *parameters,
                " | ".join(query.terms),
                query.limit,
                query.offset,
            ],
        )
        return [row[0] for row in cursor.fetchall()]


def _allow_memory() -> None:
    """With the default 4 MB, GIN merges in small steps and a search rereads whole pages."""
    with database.cursor() as cursor:
        cursor.execute("SET LOCAL work_mem = '64MB'")
