"""The one event loop of a process, and the ways between it and blocking code.

Pooled async clients belong to a loop, so all async work runs on this one: the web server's where
there is one, otherwise a thread's.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from django.db import Error, connection

_loop: asyncio.AbstractEventLoop | None = None
_lock = threading.Lock()
_background: set[asyncio.Task[Any]] = set()
_database_threads = ThreadPoolExecutor(4, "database")


def adopt_running_loop() -> None:
    global _loop
    _loop = asyncio.get_running_loop()


def submit[Result](work: Coroutine[Any, Any, Result]) -> Future[Result]:
    global _loop
    with _lock:
        if _loop is None or _loop.is_closed():
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="loop", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, _loop)


def run[Result](work: Coroutine[Any, Any, Result]) -> Result:
    """From blocking code: wait for async work."""
    if _is_on_the_loop():
        work.close()
        raise RuntimeError("This would block Tidegate's own loop. Call it from another thread.")
    return submit(work).result()


def in_background[Result](work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
    """From the loop: start work that goes on even if the caller is cancelled."""
    task = asyncio.create_task(work)
    _background.add(task)  # The loop itself keeps only a weak reference.
    task.add_done_callback(_background.discard)
    return task


async def in_database[Result](work: Callable[..., Result], *arguments: Any) -> Result:
    """From the loop: wait for work that uses the database."""
    return await asyncio.get_running_loop().run_in_executor(
        _database_threads, copy_context().run, _reconnecting, work, *arguments
    )


def _is_on_the_loop() -> bool:
    try:
        return asyncio.get_running_loop() is _loop
    except RuntimeError:
        return False


def _reconnecting[Result](work: Callable[..., Result], *arguments: Any) -> Result:
    try:
        return work(*arguments)
    except Error:
        connection.close()  # So that this thread recovers once the database is back.
        raise
