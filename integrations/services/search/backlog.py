"""The changes that a data set's index has yet to take in."""

from collections.abc import Iterator

from django.db.models import Q, QuerySet
from django.db.models.functions import Left

from ...models import Record, Tombstone
from ..sync import change_feed
from ..sync.change_feed import Change, Position
from . import progress, terms, texts
from .index import Entry, Index

BATCH_SIZE = 1000
BATCH_CHARACTERS = 1_500_000

# Entries, and the position in the feed that they reach.
Batch = tuple[list[Entry], Position]


def batches(data_set_id: int, index: Index) -> Iterator[Batch]:
    """Up to the feed's head as it is now."""
    if (lag := progress.lag(data_set_id)) is None:
        return
    after, upto = lag
    records = texts.with_start(_records(data_set_id))
    records = records.annotate(short_title=Left("title", terms.MAX_TITLE_CHARACTERS))
    while after[0] <= upto:
        found = _changes(records, data_set_id, after, upto, BATCH_SIZE)
        # By id, because a record that is being purged may be listed twice.
        entries: dict[int, Entry] = {}
        size = 0
        for change in found:
            entry = entries[change.id] = _entry(change, index)
            size += sum(map(len, entry.terms))
            if size >= BATCH_CHARACTERS:
                yield list(entries.values()), change.position
                entries, size = {}, 0
        after = found[-1].position if len(found) == BATCH_SIZE else (upto + 1, 0)
        yield list(entries.values()), after


def length(data_set_id: int, at_most: int) -> int:
    lag = progress.lag(data_set_id)
    return len(_changes(_records(data_set_id), data_set_id, *lag, at_most)) if lag else 0


def hides_records(data_set_id: int) -> bool:
    """Deletions that are not indexed yet do not count: they change no result."""
    if (lag := progress.lag(data_set_id)) is None:
        return False
    sequence, record_id = lag[0]
    live = _records(data_set_id).filter(deleted_at=None, sequence__gte=sequence)
    waiting = live.filter(Q(sequence__gt=sequence) | Q(pk__gt=record_id))
    with change_feed.by_the_index():
        return waiting.order_by("sequence", "pk").first() is not None


def _records(data_set_id: int) -> QuerySet[Record]:
    columns = ("sequence", "connection_id", "external_id", "deleted_at")
    return Record.objects.filter(data_set_id=data_set_id).only(*columns)


def _changes(
    records: QuerySet[Record], data_set_id: int, after: Position, upto: int, limit: int
) -> list[Change]:
    tombstones = Tombstone.objects.filter(data_set_id=data_set_id)
    return change_feed.between(records, tombstones, after, upto, limit)


def _entry(change: Change, index: Index) -> Entry:
    if change.record is None:
        return Entry(change.connection_id, change.id)
    title = terms.of_title(vars(change.record)["short_title"])
    text = terms.of_text(texts.searched(change.record))
    return Entry(change.connection_id, change.id, index.encode(title, text))
