"""Following the change feed into the index, in short transactions."""

import time
from collections import Counter
from collections.abc import Iterator

from django.db import connection as database
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Left

from ...models import Record, Tombstone
from .. import broker, changes
from ..changes import Change, Position
from ..sync.store import stopping
from . import postgresql, progress, sqlite, terms
from .index import Entry, Index

INDEX_TASK = "integrations.index"
BATCH_SIZE = 1000
BATCH_TERMS = 200_000
# A data set's turn, so that a large one does not keep the others waiting.
TURN_SECONDS = 5
# Up to this length, texts are read for a whole batch at once.
SHORT_TEXT = 8000


def index() -> Index:
    return postgresql if database.vendor == "postgresql" else sqlite


def wake() -> None:
    broker.wake(INDEX_TASK)


def wake_if_behind() -> None:
    if progress.data_sets_behind():
        wake()


def catch_up_all() -> None:
    """Until each data set is current or has another indexer, who looks again when it lets go."""
    while not stopping.is_set():
        turns = [take_turn(data_set_id) for data_set_id in progress.data_sets_behind()]
        if not any(turns):
            return


def catch_up(data_set_id: int, seconds: float = float("inf")) -> None:
    """Until all that is stored now is indexed, here or by another indexer, or the time is up."""
    wanted, deadline = changes.head(data_set_id), time.monotonic() + seconds
    while (lag := progress.lag(data_set_id)) and lag[0][0] <= wanted:
        if (left := deadline - time.monotonic()) <= 0 or stopping.is_set():
            return
        if not take_turn(data_set_id, min(left, TURN_SECONDS)):
            time.sleep(0.05)


def take_turn(data_set_id: int, seconds: float = TURN_SECONDS) -> bool:
    """False if another indexer has this data set."""
    if (lease := progress.Lease.take(data_set_id)) is None:
        return False
    deadline = time.monotonic() + seconds
    try:
        for entries, position in _batches(data_set_id):
            with transaction.atomic():
                if not lease.advance(position):
                    return False
                index().write(entries)
            if time.monotonic() >= deadline or stopping.is_set():
                return True
        index().tidy()
        return True
    finally:
        lease.release()


def waiting(data_set_id: int, after: Position, upto: int, limit: int) -> list[Change]:
    """The changes that are not indexed yet, without their content."""
    return _changes(_records(data_set_id), data_set_id, after, upto, limit)


def _batches(data_set_id: int) -> Iterator[tuple[list[Entry], Position]]:
    """Each with the position that it reaches. The caller stores that before it asks for more."""
    records = _records(data_set_id).annotate(
        short_title=Left("title", terms.MAX_TITLE_CHARACTERS), short_text=Left("text", SHORT_TEXT)
    )
    while lag := progress.lag(data_set_id):
        after, upto = lag
        found = _changes(records, data_set_id, after, upto, BATCH_SIZE)
        # By id, because a record that is being purged may be listed twice.
        entries: dict[int, Entry] = {}
        size = 0
        for change in found:
            entry = entries[change.id] = _entry(change)
            size += len(entry.title) + entry.text.total()
            if size >= BATCH_TERMS:
                yield list(entries.values()), change.position
                entries, size = {}, 0
        is_last = len(found) < BATCH_SIZE
        yield list(entries.values()), (upto + 1, 0) if is_last else found[-1].position


def _records(data_set_id: int) -> QuerySet[Record]:
    columns = ("sequence", "connection_id", "external_id", "deleted_at")
    return Record.objects.filter(data_set_id=data_set_id).only(*columns)


def _changes(
    records: QuerySet[Record], data_set_id: int, after: Position, upto: int, limit: int
) -> list[Change]:
    tombstones = Tombstone.objects.filter(data_set_id=data_set_id)
    return changes.between(records, tombstones, after, upto, limit)


def _entry(change: Change) -> Entry:
    if change.record is None:
        return Entry(change.connection_id, change.id, [], Counter())
    read = vars(change.record)
    text = read["short_text"]
    if len(text) == SHORT_TEXT:
        text = searched_text(change.id)
    title = terms.of_title(read["short_title"])
    return Entry(change.connection_id, change.id, title, terms.of_text(text))


def searched_text(record_id: int) -> str:
    """The database cuts it, because a text can be huge."""
    row = Record.objects.filter(pk=record_id).values_list(Left("text", terms.MAX_TEXT_CHARACTERS))
    return str((row.first() or [""])[0])
