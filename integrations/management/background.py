"""Celery's worker and beat, each on a thread, so that one process can hold both."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

from celery import signals
from celery.beat import Scheduler, Service
from celery.worker import state
from django.db import Error

from project import database, embedded_broker
from project.celery import app

from ..models import Installation
from ..services.storage import vault
from ..services.sync import engine
from .stopping import exit_now, stop_request

logger = logging.getLogger(__name__)

TASK_GRACE_SECONDS = 3


def worker() -> None:
    # Not Celery's worker program, which would take over the log and the signals.
    controller: Any = app.WorkController
    controller(
        ready_callback=lambda consumer: signals.worker_ready.send(sender=consumer),
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()


def beat() -> None:
    # In memory: the intervals are short, so a restart has nothing to remember.
    Service(app, scheduler_cls=Scheduler).start()


def wait_for_database() -> None:
    _wait_while(database.problem)


def wait_for_key() -> None:
    def problem() -> str | None:
        try:
            # Only `serve` settles the key: one made here might exist on no other host.
            if Installation.get().key_fingerprint:
                return vault.key_problem()
        except Error:
            return database.problem() or "The database was away."
        return "`tidegate serve` has yet to record the encryption key."

    _wait_while(problem)


def _wait_while(find_problem: Callable[[], str | None]) -> None:
    said = None
    while problem := find_problem():
        if problem != said:
            logger.warning("Waiting. %s", problem)
        said = problem
        time.sleep(1)


def run(*parts: Callable[[], None]) -> NoReturn:
    """Until a signal comes, or one of the parts ends."""
    embedded_broker.prepare(app)
    stop = stop_request()
    threads = [threading.Thread(target=part, name=part.__name__, daemon=True) for part in parts]
    for thread in threads:
        thread.start()
    while not stop.is_set() and all(thread.is_alive() for thread in threads):
        time.sleep(0.1)
    if not stop.is_set():
        logger.error("Celery stopped by itself.")
    try:
        _wind_down()
    finally:
        exit_now(0 if stop.is_set() else 1)


def _wind_down() -> None:
    # The worker takes no more messages once this holds an exit status.
    state.should_stop = 0  # type: ignore[assignment]
    signals.worker_shutting_down.send(sender=None)
    deadline = time.monotonic() + TASK_GRACE_SECONDS
    while state.active_requests and time.monotonic() < deadline:
        time.sleep(0.05)
    engine.hand_back_runs()
