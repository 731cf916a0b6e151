"""Waking a worker. Messages carry nothing: the work itself is in the database."""

import logging
from datetime import timedelta

from celery import current_app
from django.db import transaction
from django.utils import timezone

from ...models import Installation

logger = logging.getLogger(__name__)

SILENCE_ALLOWED = timedelta(seconds=45)


def wake(task: str) -> None:
    def send() -> None:
        try:
            current_app.send_task(task, retry=False)
        except Exception as error:
            logger.warning("The broker is unreachable (%s). The work waits.", type(error).__name__)

    transaction.on_commit(send)


def note_worker_is_alive() -> None:
    Installation.set(worker_seen_at=timezone.now())


def worker_is_alive() -> bool:
    seen_at = Installation.get().worker_seen_at
    return seen_at is not None and timezone.now() - seen_at < SILENCE_ALLOWED
