"""Whether the database, the broker and a worker are there, answered in time even if they hang."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from django.db import close_old_connections

from . import broker

WAIT_SECONDS = 1.5


@dataclass(frozen=True)
class Health:
    database: bool
    broker: bool
    worker: bool | None  # Unknown without the database.

    @property
    def can_serve(self) -> bool:
        """Calls and pages need neither broker nor worker, and a restart would mend neither."""
        return self.database

    @property
    def status(self) -> str:
        if not self.can_serve:
            return "failing"
        return "ok" if self.broker and self.worker else "degraded"


class _Probe:
    """A question on a thread of its own. However many ask, and however it hangs, one is open."""

    def __init__(self, question: Callable[[], bool]) -> None:
        self._question = question
        self._thread = ThreadPoolExecutor(1, "health")
        self._open: Future[bool | None] | None = None

    async def answer(self) -> bool | None:
        """None if it fails or takes too long."""
        if self._open is None or self._open.done():
            self._open = self._thread.submit(self._ask)
        done, _ = await asyncio.wait([asyncio.wrap_future(self._open)], timeout=WAIT_SECONDS)
        return done.pop().result() if done else None

    def _ask(self) -> bool | None:
        try:
            return self._question()
        except Exception:
            return None


def _worker_is_alive() -> bool:
    close_old_connections()  # As before a request, so that a restart of the database is got over.
    return broker.worker_is_alive()


_worker, _broker = _Probe(_worker_is_alive), _Probe(broker.answers)


async def check() -> Health:
    worker, broker_answers = await asyncio.gather(_worker.answer(), _broker.answer())
    return Health(database=worker is not None, broker=bool(broker_answers), worker=worker)
