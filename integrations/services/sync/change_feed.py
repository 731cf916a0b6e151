"""The feed of a data set's changes: each record's latest state, in the order of commits."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import connection as database
from django.db import transaction
from django.db.models import F, Q, QuerySet

from ...models import Feed, Installation, Record, Tombstone
from ..access import Access
from ..refusals import Invalid
from .records import whole

# A sequence, which a whole transaction shares, and a record's id.
Position = tuple[int, int]


@dataclass(frozen=True)
class Change:
    position: Position
    connection_id: int
    external_id: str
    # None if it is deleted.
    record: Record | None

    @property
    def id(self) -> int:
        return self.position[1]

    @property
    def action(self) -> str:
        return "stored" if self.record else "deleted"


@dataclass(frozen=True)
class Page:
    changes: list[Change]
    cursor: str
    has_more: bool


def head(data_set_id: int) -> int:
    return Feed.objects.filter(pk=data_set_id).values_list("head", flat=True).first() or 0


def advance(data_set_id: int) -> int:
    """The sequence for this transaction's changes. Other writers wait until it ends."""
    feed = Feed.objects.filter(pk=data_set_id)
    if not feed.update(head=F("head") + 1):
        Feed.objects.get_or_create(pk=data_set_id)
        feed.update(head=F("head") + 1)
    return head(data_set_id)


def follow(access: Access, cursor: str, limit: int) -> Page:
    # After a restore, the same numbers are given to other changes.
    epoch = Installation.get().epoch
    mark = f"-{epoch}" if epoch else ""
    match = re.fullmatch(r"([0-9]{1,18})-([0-9]{1,18})" + mark, cursor.strip() or f"0-0{mark}")
    upto = head(access.data_set.pk)
    if match is None or int(match[1]) > upto + 1:
        raise Invalid.field(
            "cursor",
            "This feed gave no such cursor, or was restored from a backup since. "
            "Drop your copy, and start again without one.",
        )
    columns = ("sequence", "connection_id", "external_id", "deleted_at")
    records = Record.objects.filter(data_set=access.data_set).only(*columns)
    tombstones = Tombstone.objects.filter(data_set=access.data_set)
    granted = None
    if not access.sees_everything:
        granted = access.connections().values_list("pk", flat=True)
        records = records.filter(connection__in=granted)
        # A connection takes its grants with it, so everyone is told the bare ids that it had.
        existing = access.data_set.connections.values("pk")
        tombstones = tombstones.filter(
            Q(connection_id__in=granted) | ~Q(connection_id__in=existing)
        )
    found = between(records, tombstones, (int(match[1]), int(match[2])), upto, limit + 1)
    stored = [change.id for change in found[:limit] if change.record]
    loaded = {record.pk: record for record in whole(stored)}
    if granted is not None:
        granted = granted.filter(pk__in={change.connection_id for change in found})
    shown = []
    for change in found[:limit]:
        record = loaded.get(change.id)
        if change.record and record is None:
            break  # The page is full.
        is_granted = granted is None or change.connection_id in granted
        external_id = change.external_id if is_granted else ""
        current = record if record and not record.deleted_at else None
        shown.append(Change(change.position, change.connection_id, external_id, current))
    has_more = len(found) > len(shown)
    position = shown[-1].position if has_more else (upto + 1, 0)
    return Page(shown, f"{position[0]}-{position[1]}{mark}", has_more)


def between(
    records: QuerySet[Record],
    tombstones: QuerySet[Tombstone],
    after: Position,
    upto: int,
    limit: int,
) -> list[Change]:
    """Read `upto` from `head` first. What changes meanwhile moves beyond it, and is seen later."""
    # Records first: one that becomes a tombstone in between is then seen twice rather than never.
    found = [
        Change((r.sequence, r.pk), r.connection_id, r.external_id, None if r.deleted_at else r)
        for r in _after(records, after, upto, limit)
    ] + [
        Change((t.sequence, t.pk), t.connection_id, t.external_id, None)
        for t in _after(tombstones, after, upto, limit)
    ]
    by_position = {change.position: change for change in found}
    return [by_position[position] for position in sorted(by_position)[:limit]]


def _after(rows: QuerySet[Any], after: Position, upto: int, limit: int) -> list[Any]:
    if after[0] > upto:
        return []
    # Two plain ranges, each of which the index answers directly.
    ordered = rows.order_by("sequence", "pk")
    later = ordered.filter(sequence__gt=after[0], sequence__lte=upto)
    with by_the_index():
        found = list(ordered.filter(sequence=after[0], pk__gt=after[1])[:limit])
        return found + list(later[: limit - len(found)])


@contextmanager
def by_the_index() -> Iterator[None]:
    """PostgreSQL has no statistics on rows this new, and would sort all of them for each page."""
    if database.vendor != "postgresql":
        yield
        return
    with transaction.atomic(), database.cursor() as cursor:
        cursor.execute("SET LOCAL enable_sort = off")
        yield
