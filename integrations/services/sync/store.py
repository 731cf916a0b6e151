"""Writing a listing to the database in batches, and deleting what it proves to be gone."""

import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterable, Awaitable, Iterable, Iterator
from itertools import islice
from typing import Any

from django.utils import timezone

from ... import sdk
from ...models import Connection, Record
from ...sdk.scrubbing import Scrubber
from .. import loop, vault
from ..boundary import one_line
from ..stored import row_of as vault_row
from .lease import Interrupted, Lease
from .rows import Row, external_id, row_of

BATCH_SIZE = 500
BATCH_CHARACTERS = 8_000_000
BATCH_SECONDS = 1
MAX_SKIPS_LISTED = 200

# Set when the worker is asked to stop. Runs go back into the queue.
stopping = threading.Event()


class IdSet:
    """A bit per row id, so that a million records cost kilobytes."""

    def __init__(self) -> None:
        self._blocks: defaultdict[int, int] = defaultdict(int)

    def add(self, pk: int) -> None:
        self._blocks[pk >> 10] |= 1 << (pk & 1023)

    def __contains__(self, pk: int) -> bool:
        return bool(self._blocks.get(pk >> 10, 0) >> (pk & 1023) & 1)


class Store:
    def __init__(self, lease: Lease, scrubber: Scrubber) -> None:
        self._lease = lease
        self._run = lease.run
        self._scrubber = scrubber
        self._records = Record.objects.filter(connection_id=self._run.connection_id)
        self._seen = IdSet()
        # By external id. The last word on an item wins.
        self._batch: dict[str, Row | sdk.Deleted | sdk.Skipped] = {}
        self._characters = 0
        self._flushed_at = time.monotonic()
        self.was_used = False
        # Why absence from this listing proves nothing.
        self.gap = ""

    def store(self, listing: sdk.Listing) -> None:
        self.was_used = True
        try:
            for item in _items(listing):
                self._take(item)
        except Exception:
            # Noted here, because a manager may catch the error and carry on.
            self.gap = self.gap or "The listing was interrupted by an error."
            raise

    def _take(self, item: sdk.SyncItem) -> None:
        if isinstance(item, sdk.Record | sdk.Deleted | sdk.Skipped):
            self._add(item)
        elif isinstance(item, sdk.Checkpoint):
            self.flush(item)
        elif isinstance(item, sdk.Incomplete):
            self.gap = one_line(item.reason, self._scrubber) or "The listing may have gaps."
        else:
            raise TypeError(f"A listing holds Record objects, not {type(item).__name__}.")
        if (
            len(self._batch) >= BATCH_SIZE
            or self._characters >= BATCH_CHARACTERS
            or time.monotonic() - self._flushed_at >= BATCH_SECONDS
        ):
            self.flush()
        if stopping.is_set():
            raise Interrupted

    def _add(self, item: sdk.Record | sdk.Deleted | sdk.Skipped) -> None:
        try:
            key = external_id(item.id, self._scrubber)
        except ValueError as error:
            self._note_skip(item.id, str(error))
            self.gap = "An item had no usable id."
            return
        if isinstance(item, sdk.Record):
            try:
                row = self._batch[key] = row_of(item, self._scrubber)
                self._characters += len(row.text)
                return
            except ValueError as error:
                item = sdk.Skipped(key, str(error))
        if isinstance(item, sdk.Skipped):
            self._note_skip(key, item.reason)
            self._batch.setdefault(key, item)
        else:
            self._batch[key] = item

    def _note_skip(self, id: Any, reason: str) -> None:
        self._run.skipped += 1
        if len(self._run.skipped_items) < MAX_SKIPS_LISTED:
            note = {"id": one_line(id, self._scrubber), "reason": one_line(reason, self._scrubber)}
            self._run.skipped_items.append(note)

    def flush(self, checkpoint: sdk.Checkpoint | None = None) -> None:
        batch, self._batch, self._characters = self._batch, {}, 0
        with self._lease.committing():
            self._write(batch)
            if checkpoint:
                cursor = vault.encrypt(checkpoint.cursor, vault_row(self._run.connection, "cursor"))
                Connection.objects.filter(pk=self._run.connection_id).update(
                    encrypted_cursor=cursor
                )
        self._flushed_at = time.monotonic()

    def _write(self, batch: dict[str, Row | sdk.Deleted | sdk.Skipped]) -> None:
        run, now = self._run, timezone.now()
        stored = self._records.filter(external_id__in=batch).values_list(
            "external_id", "pk", "content_hash", "deleted_at", "is_held"
        )
        live = {key: (pk, digest, held) for key, pk, digest, gone, held in stored if not gone}
        upserts, removed, released = [], [], []
        for key, item in batch.items():
            pk, digest, is_held = live.get(key, (0, "", False))
            self._seen.add(pk)
            if isinstance(item, sdk.Deleted):
                removed.append(pk)
            elif isinstance(item, Row) and item.content_hash != digest:
                run.changed += bool(pk)
                run.added += not pk
                values = item._asdict() | {"external_id": key, "synced_at": now}
                upserts.append(Record(connection_id=run.connection_id, **values))
            else:
                run.unchanged += isinstance(item, Row)
                released += [pk] if is_held else []
        for record in Record.objects.bulk_create(
            upserts,
            update_conflicts=True,
            unique_fields=["connection", "external_id"],
            update_fields=[*Row._fields, "synced_at", "deleted_at", "is_held"],
        ):
            self._seen.add(record.pk)
        self._records.filter(pk__in=released).update(is_held=False)
        run.deleted += self._records.filter(pk__in=removed).update(deleted_at=now, is_held=False)

    def delete_unseen(self) -> None:
        """After a complete listing. Losing more than half at once waits for a person."""
        live = self._records.filter(deleted_at=None).values_list("pk", flat=True)
        unseen = [pk for pk in live.iterator(10_000) if pk not in self._seen]
        holds = len(unseen) * 2 > live.count() - self._run.added
        change = {"is_held": True} if holds else {"is_held": False, "deleted_at": timezone.now()}
        with self._lease.committing():
            self._run.connection.runs.filter(held__gt=0).update(held=0)
            remaining = iter(unseen)
            while chunk := list(islice(remaining, BATCH_SIZE)):
                self._records.filter(pk__in=chunk).update(**change)
            if holds:
                self._run.held = len(unseen)
            else:
                self._run.deleted += len(unseen)


def _items(listing: sdk.Listing) -> Iterator[sdk.SyncItem]:
    if isinstance(listing, Awaitable):
        yield from loop.run(_awaited(listing))
    elif isinstance(listing, AsyncIterable):
        iterator, end = aiter(listing), object()
        while (item := loop.run(_awaited(anext(iterator, end)))) is not end:
            yield item
    elif isinstance(listing, Iterable):
        yield from listing
    else:
        raise TypeError(f"A listing must be iterable, not {type(listing).__name__}.")


async def _awaited(work: Awaitable[Any]) -> Any:
    return await work
