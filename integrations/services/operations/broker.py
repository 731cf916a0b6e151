"""Waking a worker. Messages carry nothing: the work itself is in the database."""

import logging
from functools import cache
from typing import Any

from celery import current_app
from django.db import transaction

logger = logging.getLogger(__name__)


def wake(task: str) -> None:
    def send() -> None:
        try:
            current_app.send_task(task, retry=False)
        except Exception as error:
            logger.warning("The broker is unreachable (%s). The work waits.", type(error).__name__)

    transaction.on_commit(send)


def answers() -> bool:
    """For one thread at a time. It raises if the broker is down, and waits if it hangs."""
    try:
        _channel().queue_declare(current_app.conf.task_default_queue)
    except Exception:
        _channel.cache_clear()
        raise
    return True


@cache
def _channel() -> Any:
    return current_app.connection_for_write().default_channel
