"""What a request with a key leaves behind: its time, and a count against the key's rate limit."""

import logging
import math
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from django.db import Error, connection
from django.utils import timezone

from ...models import ApiKey, RateWindow
from ..refusals import RateLimited

logger = logging.getLogger(__name__)

NOTE_EVERY_SECONDS = 60
WINDOW_SECONDS = 60

_TABLE = RateWindow._meta.db_table
# One statement, so that no two processes can both take the last request of a minute.
_COUNT = f"""
    INSERT INTO {_TABLE} AS kept (line, ends_at, requests) VALUES (%(line)s, %(end)s, 1)
    ON CONFLICT (line) DO UPDATE SET
        requests = CASE WHEN kept.ends_at > %(now)s THEN kept.requests + 1 ELSE 1 END,
        ends_at = CASE WHEN kept.ends_at > %(now)s THEN kept.ends_at ELSE %(end)s END
    RETURNING requests, ends_at
"""

_next_note: dict[str, float] = {}
_writer = ThreadPoolExecutor(1, "key-use")


def note(key: ApiKey) -> None:
    """Never waits for the database, so it may be called on the loop."""
    if (now := time.monotonic()) >= _next_note.get(key.digest, 0):
        _next_note[key.digest] = now + NOTE_EVERY_SECONDS
        _writer.submit(_store, key.digest, timezone.now())


def _store(digest: str, moment: datetime) -> None:
    try:
        # An update sends no signal, so the revision and every toolbox stay as they are.
        behind = ApiKey.objects.filter(digest=digest).exclude(last_used_at__gte=moment)
        behind.update(last_used_at=moment)
    except Error as error:
        logger.warning("The last use of a key could not be stored: %s", error)
    finally:
        connection.close()  # This thread is idle nearly always.


def count(key: ApiKey) -> None:
    """Count one request, or refuse it. A minute starts with the first request after the last."""
    if key.requests_per_minute is None:
        return
    now = time.time()
    with connection.cursor() as cursor:
        cursor.execute(_COUNT, {"line": key.line, "now": now, "end": now + WINDOW_SECONDS})
        [(requests, ends_at)] = cursor.fetchall()
    if requests > key.requests_per_minute:
        seconds = math.ceil(ends_at - now)
        raise RateLimited(
            f"This API key has reached its limit of {key.requests_per_minute:,} a minute. "
            f"Try again in {seconds} s.",
            seconds,
        )
