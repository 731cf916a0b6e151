"""Answering a query with a page of records, ranked, and only those that the caller may read."""

from dataclasses import dataclass

from django.db.models import QuerySet

from ...models import Record
from ..access import Access
from . import backlog, indexer, progress, snippets, terms, texts
from .index import Query
from .snippets import Snippet

MAX_OFFSET = 1_000_000
# A search indexes this many changes itself, or waits for them, rather than miss them.
FEW_CHANGES = 500
CATCH_UP_SECONDS = 2


@dataclass(frozen=True)
class Hit:
    record: Record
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
    readable = access.connections().values_list("pk", flat=True)
    connection_ids = [pk for pk in readable if connection in (None, pk)]
    is_behind = _is_still_behind(data_set_id)
    ids = []
    if wanted and connection_ids:
        ids = indexer.index().best(Query(wanted, connection_ids, limit + 1, offset, is_behind))
    # Whatever the index says, the records themselves decide what is shown.
    live = texts.with_start(Record.objects.filter(pk__in=ids[:limit], deleted_at=None))
    rows = {row.pk: row for row in _in_brief(live)}
    words = terms.words_of_query(query)
    shown = [rows[pk] for pk in ids if pk in rows and rows[pk].connection_id in connection_ids]
    hits = [_hit(record, words) for record in shown]
    return Found(hits, len(ids) > limit, is_behind and backlog.hides_records(data_set_id))


def browse(access: Access, records: QuerySet[Record], *, limit: int, offset: int) -> Found:
    """A page of these records in their own order, each with the start of its text."""
    # The ids first, so that the database passes over earlier pages without reading their texts.
    ids = list(records.values_list("pk", flat=True)[offset : offset + limit + 1])
    rows = _in_brief(texts.with_start(Record.objects.all())).in_bulk(ids[:limit])
    hits = [_hit(rows[pk], []) for pk in ids if pk in rows]
    return Found(hits, len(ids) > limit, backlog.hides_records(access.data_set.pk))


def _in_brief(records: QuerySet[Record]) -> QuerySet[Record]:
    columns = ("title", "external_id", "url", "updated_at", "deleted_at", "connection__name")
    return records.select_related("connection").only(*columns)


def _hit(record: Record, words: list[str]) -> Hit:
    text = texts.searched(record) if words else texts.start(record)
    return Hit(record, str(snippets.of(str(record), [])), snippets.of(text, words))


def _is_still_behind(data_set_id: int) -> bool:
    if progress.lag(data_set_id) is None:
        return False
    if backlog.length(data_set_id, FEW_CHANGES + 1) <= FEW_CHANGES:
        indexer.catch_up(data_set_id, CATCH_UP_SECONDS)
    return progress.lag(data_set_id) is not None
