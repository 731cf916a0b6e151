"""Celery tasks that keep watch: they test connections, and tell people what needs them."""

import threading

from celery import shared_task

from .services.operations import checkups, delivery, notices
from .services.sync import store

# A round that finds the last one still at work leaves it to that, and frees its thread.
_notifying = threading.Lock()
_verifying = threading.Lock()


@shared_task(name="integrations.notify")
def notify() -> None:
    if _notifying.acquire(blocking=False):
        try:
            notices.sweep()
            delivery.start_senders()
        finally:
            _notifying.release()


@shared_task(name="integrations.verify")
def verify() -> None:
    if _verifying.acquire(blocking=False):
        try:
            checkups.run_due(store.stopping.is_set)
        finally:
            _verifying.release()
