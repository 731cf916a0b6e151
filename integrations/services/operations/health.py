"""Whether the database, broker, worker and key are there, answered in time even if they hang."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from django.db import close_old_connections

from ..storage import vault
from . import broker, worker

WAIT_SECONDS = 1.5


@dataclass(frozen=True)
class Health:
    database: bool
    broker: bool
    # These two are unknown without the database.
    worker: bool | None
    key: bool | None

    @property
    def can_serve(self) -> bool:
        """Calls and pages need neither broker nor worker, and a restart would mend neither."""
        return self.database

    @property
    def status(self) -> str:
        if not self.can_serve:
            return "failing"
        return "ok" if self.broker and self.worker and self.key else "degraded"


class _Probe[Answer]:
    """A question on a thread of its own. However many ask, and however it hangs, one is open."""

    def __init__(self, question: Callable[[], Answer]) -> None:
        self._question = question
        self._thread = ThreadPoolExecutor(1, "health")
        self._open: Future[Answer | None] | None = None

    async def answer(self) -> Answer | None:
        """None if it fails or takes too long."""
        if self._open is None or self._open.done():
            self._open = self._thread.submit(self._ask)
        done, _ = await asyncio.wait([asyncio.wrap_future(self._open)], timeout=WAIT_SECONDS)
        return done.pop().result() if done else None

    def _ask(self) -> Answer | None:
        try:
            return self._question()
        except Exception:
            return None


def _ask_the_database() -> tuple[bool, bool]:
    close_old_connections()  # As before a request, so that a restart of the database is got over.
    return worker.is_alive(), vault.has_the_key()


_database, _broker = _Probe(_ask_the_database), _Probe(broker.answers)


async def check() -> Health:
    found, broker_answers = await asyncio.gather(_database.answer(), _broker.answer())
    has_worker, key = found or (None, None)
    return Health(database=bool(found), broker=bool(broker_answers), worker=has_worker, key=key)
