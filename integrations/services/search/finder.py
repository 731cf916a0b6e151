"""Answering a query with a page of records, ranked, and only those that the caller may read."""

from contextlib import suppress
from dataclasses import dataclass

from django.core.exceptions import EmptyResultSet
from django.db.models import QuerySet

from ...models import Connection, Record
from ..access import Access
from . import backlog, indexer, progress, snippets, terms, texts
from .index import Query, Sql
from .snippets import Snippet

MAX_OFFSET = 1_000_000
# A search indexes this many changes itself, or waits for them, rather than miss them.
FEW_CHANGES = 500
CATCH_UP_SECONDS = 2


@dataclass(frozen=True)
class Hit:
    record: Record
    connection_name: str
    # On one line, and cut to a snippet's length.
    title: str
    snippet: Snippet


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    has_more: bool
    # Some records are stored but cannot be found yet.
    is_catching_up: bool


def search(
    access: Access,
    query: str,
    *,
    connection: int | None = None,
    limit: int,
    offset: int = 0,
) -> Found:
    """The records come without their text and data."""
    data_set_id, wanted = access.data_set.pk, terms.of_query(query)
    readable = access.connections()
    if connection is not None:
        readable = readable.filter(pk=connection)
    is_behind = _is_still_behind(data_set_id)
    ids, rows = [], {}
    # No SQL can be written for an agent without grants.
    with suppress(EmptyResultSet):
        connections = readable.values("id").query.sql_with_params()
        if wanted:
            ids = indexer.index().best(Query(wanted, connections, limit + 1, offset, is_behind))
        # Whatever the index says, the records themselves decide what is shown.
        rows = _in_brief(ids[:limit], connections)
    words = terms.words_of_query(query)
    hits = [_hit(rows[pk], words) for pk in ids if pk in rows and not rows[pk].deleted_at]
    return Found(hits, len(ids) > limit, is_behind and backlog.hides_records(data_set_id))


def browse(access: Access, records: QuerySet[Record], *, limit: int, offset: int) -> Found:
    """A page of these records in their own order, each with the start of its text."""
    # The ids first, so that the database passes over earlier pages without reading their texts.
    ids = list(records.values_list("pk", flat=True)[offset : offset + limit + 1])
    rows = _in_brief(ids[:limit], access.connections().values("id").query.sql_with_params())
    hits = [_hit(rows[pk], []) for pk in ids if pk in rows]
    return Found(hits, len(ids) > limit, backlog.hides_records(access.data_set.pk))


def _in_brief(ids: list[int], connections: Sql) -> dict[int, Record]:
    """In plain SQL, which takes the database less time than the ORM needs to write it."""
    readable, parameters = connections
    rows = Record.objects.raw(
        "SELECT r.id, connection_id, external_id, title, url, updated_at, deleted_at, "
        f"c.name AS connection_name, substr(text, 1, {texts.START_LENGTH}) AS start_of_text "
        f"FROM {Record._meta.db_table} r "
        f"JOIN {Connection._meta.db_table} c ON c.id = connection_id "
        f"WHERE r.id IN ({', '.join(['%s'] * len(ids))}) "
        f"AND EXISTS (SELECT 1 FROM ({readable}) AS readable WHERE readable.id = c.id)",
        [*ids, *parameters],
    )
    return {row.pk: row for row in rows} if ids else {}


def _hit(record: Record, words: list[str]) -> Hit:
    text = texts.searched(record) if words else texts.start(record)
    title = str(snippets.of(str(record), []))
    return Hit(record, vars(record)["connection_name"], title, snippets.of(text, words))


def _is_still_behind(data_set_id: int) -> bool:
    if progress.lag(data_set_id) is None:
        return False
    if backlog.length(data_set_id, FEW_CHANGES + 1) <= FEW_CHANGES:
        indexer.catch_up(data_set_id, CATCH_UP_SECONDS)
    return progress.lag(data_set_id) is not None
