"""How far along its feed a data set's index is, and which indexer may move it on."""

import time
import uuid
from typing import Any, Self

from django.db import connection as database

from ...models import Feed
from ..sync.change_feed import Position

LEASE_SECONDS = 45

_TABLE = "integrations_search_progress"
_BEHIND = f"FROM {_TABLE} JOIN {Feed._meta.db_table} USING (data_set_id) WHERE sequence <= head"


def data_sets_behind() -> list[int]:
    with database.cursor() as cursor:
        cursor.execute(f"SELECT data_set_id {_BEHIND}")
        return [row[0] for row in cursor.fetchall()]


def lag(data_set_id: int) -> tuple[Position, int] | None:
    """The last change that is indexed and the feed's head, or None if the index is current."""
    with database.cursor() as cursor:
        cursor.execute(
            f"SELECT sequence, record_id, head {_BEHIND} AND data_set_id = %s", [data_set_id]
        )
        row = cursor.fetchone()
    return ((row[0], row[1]), row[2]) if row else None


class Lease:
    def __init__(self, data_set_id: int) -> None:
        self._data_set_id, self._token = data_set_id, uuid.uuid4().hex

    @classmethod
    def take(cls, data_set_id: int) -> Self | None:
        lease, now = cls(data_set_id), time.time()
        free = "data_set_id = %s AND lease_expires_at < %s"
        with database.cursor() as cursor:
            # Read first: the update would wait for the holder's transaction only to be refused.
            cursor.execute(f"SELECT 1 FROM {_TABLE} WHERE {free}", [data_set_id, now])
            if cursor.fetchone() is None:
                return None
            cursor.execute(
                f"UPDATE {_TABLE} SET lease = %s, lease_expires_at = %s WHERE {free}",
                [lease._token, now + LEASE_SECONDS, data_set_id, now],
            )
            return lease if cursor.rowcount else None

    def advance(self, position: Position) -> bool:
        """Do this first in the transaction that writes the entries. False if the lease is lost."""
        assignments = "sequence = %s, record_id = %s, lease_expires_at = %s"
        return self._update(assignments, *position, time.time() + LEASE_SECONDS)

    def release(self) -> None:
        self._update("lease = '', lease_expires_at = 0")

    def _update(self, assignments: str, *values: Any) -> bool:
        with database.cursor() as cursor:
            cursor.execute(
                f"UPDATE {_TABLE} SET {assignments} WHERE data_set_id = %s AND lease = %s",
                [*values, self._data_set_id, self._token],
            )
            return bool(cursor.rowcount)
