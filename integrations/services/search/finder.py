"""Answering a query with a page of records, ranked, and only those that the caller may read."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.db.models.functions import Left

from ...models import Record
from ..access import Access
from . import indexer, progress, snippets, terms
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
    whole: bool = False,
) -> Found:
    """Unless `whole`, the records come without their text and data."""
    data_set_id, wanted = access.data_set.pk, terms.of_query(query)
    readable = access.connections().values_list("pk", flat=True)
    connection_ids = [pk for pk in readable if connection in (None, pk)]
    is_behind = _is_still_behind(data_set_id)
    ids = []
    if wanted and connection_ids:
        ids = indexer.index().best(Query(wanted, connection_ids, limit + 1, offset, is_behind))
    # Whatever the index says, the records themselves decide what is shown.
    live = Record.objects.filter(pk__in=ids[:limit], deleted_at=None)
    rows = {row.pk: row for row in (live if whole else _in_brief(live))}
    words = terms.words_of_query(query)
    shown = [rows[pk] for pk in ids if pk in rows and rows[pk].connection_id in connection_ids]
    hits = [_hit(record, words) for record in shown]
    return Found(hits, len(ids) > limit, is_behind and _is_catching_up(data_set_id))


def browse(access: Access, records: QuerySet[Record], *, limit: int, offset: int) -> Found:
    """A page of these records in their own order, each with the start of its text."""
    # The ids first, so that the database passes over earlier pages without reading their texts.
    ids = list(records.values_list("pk", flat=True)[offset : offset + limit + 1])
    rows = _in_brief(Record.objects.all()).in_bulk(ids[:limit])
    hits = [_hit(rows[pk], []) for pk in ids if pk in rows]
    return Found(hits, len(ids) > limit, _is_catching_up(access.data_set.pk))


def _is_catching_up(data_set_id: int) -> bool:
    """Deletions that are not indexed yet do not count: they change no result."""
    if (lag := progress.lag(data_set_id)) is None:
        return False
    sequence, record_id = lag[0]
    live = Record.objects.filter(data_set_id=data_set_id, deleted_at=None, sequence__gte=sequence)
    return live.filter(Q(sequence__gt=sequence) | Q(pk__gt=record_id)).exists()


def _in_brief(records: QuerySet[Record]) -> QuerySet[Record]:
    """With as much of each text as most snippets need."""
    columns = ("title", "external_id", "url", "updated_at", "deleted_at", "connection__name")
    brief = records.select_related("connection").only(*columns)
    return brief.annotate(short_text=Left("text", indexer.SHORT_TEXT))


def _hit(record: Record, words: list[str]) -> Hit:
    text = vars(record).get("short_text")
    if text is None:
        text = record.text[: terms.MAX_TEXT_CHARACTERS]
    elif words and len(text) == indexer.SHORT_TEXT:
        text = indexer.searched_text(record.pk)
    return Hit(record, str(snippets.of(str(record), [])), snippets.of(text, words))


def _is_still_behind(data_set_id: int) -> bool:
    if (lag := progress.lag(data_set_id)) is None:
        return False
    if len(indexer.waiting(data_set_id, *lag, FEW_CHANGES + 1)) > FEW_CHANGES:
        return True
    indexer.catch_up(data_set_id, CATCH_UP_SECONDS)
    return progress.lag(data_set_id) is not None
