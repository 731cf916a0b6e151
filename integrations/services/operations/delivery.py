"""Sending a channel's waiting notices as one message, under a lease."""

import logging
import threading
import uuid
from datetime import timedelta

from django.db import connections, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from ...models import Channel, Notice
from ..storage import vault
from . import courier, wording

logger = logging.getLogger(__name__)

# Longer than sending can take, so that it lapses only if its holder has died.
LEASE = timedelta(seconds=courier.SECONDS * 3)
# Between two messages, so that a burst becomes one. It doubles with each failure.
PAUSE = timedelta(minutes=1)
LONGEST_PAUSE = timedelta(minutes=30)
MAX_ATTEMPTS = 10

_senders = threading.Semaphore(courier.AT_ONCE)


def start_senders() -> list[threading.Thread]:
    """Nothing waits for them, so a channel that hangs holds up one of them and nothing else."""
    if not vault.has_the_key():
        return []  # It would use up the attempts of workers that can read the URLs.
    started = []
    for _ in range(_due().count()):
        if not _senders.acquire(blocking=False):
            break
        started.append(threading.Thread(target=_work, name="sender", daemon=True))
        started[-1].start()
    return started


def send_next() -> bool:
    """False if no channel is due."""
    channel = _due().select_related("data_set").order_by("tried_at").first()
    if channel is None:
        return False
    lease = uuid.uuid4().hex
    with transaction.atomic():
        if not _due().filter(pk=channel.pk).update(lease=lease, next_try_at=timezone.now() + LEASE):
            return True
        channel.refresh_from_db()
        waiting = channel.notices.filter(status=Notice.Status.WAITING)
        waiting.update(lease=lease, attempts=F("attempts") + 1)
        message = wording.of(channel, waiting.filter(lease=lease))
    if message.body:
        _finish(channel, lease, courier.send(channel, message))
    return True


def remember(channel: Channel, error: str) -> None:
    Channel.objects.filter(pk=channel.pk).update(tried_at=timezone.now(), error=error)


def start_afresh(channel: Channel) -> None:
    """It works again, or may: what was given up and still holds is sent after all."""
    row = Channel.objects.filter(pk=channel.pk)
    row.filter(Q(lease="") & Q(failures__gt=0)).update(next_try_at=None)
    row.update(failures=0, given_up=0)
    given_up = channel.notices.filter(status=Notice.Status.GIVEN_UP)
    given_up.update(status=Notice.Status.WAITING, attempts=0)


def _work() -> None:
    try:
        while send_next():
            pass
    except Exception:
        logger.exception("Sending notifications failed")
    finally:
        _senders.release()
        connections.close_all()


def _due() -> QuerySet[Channel]:
    waiting = Notice.objects.filter(status=Notice.Status.WAITING).values("channel")
    is_free = Q(next_try_at=None) | Q(next_try_at__lte=timezone.now())
    return Channel.objects.filter(is_free, pk__in=waiting)


@transaction.atomic
def _finish(channel: Channel, lease: str, error: str) -> None:
    row, told = Channel.objects.filter(pk=channel.pk), channel.notices.filter(lease=lease)
    pause = min(PAUSE * 2 ** min(channel.failures, 10), LONGEST_PAUSE) if error else PAUSE
    if not row.filter(lease=lease).update(lease="", next_try_at=timezone.now() + pause):
        return
    remember(channel, error)
    if not error:
        told.update(status=Notice.Status.SENT)
        row.update(failures=0)  # First, so that the pause stays.
        start_afresh(channel)
        return
    lost = told.filter(attempts__gte=MAX_ATTEMPTS).update(status=Notice.Status.GIVEN_UP)
    row.update(failures=F("failures") + 1, given_up=F("given_up") + lost)
    outcome = f"Gave up {lost} notice(s) to" if lost else "Could not notify"
    logger.warning("%s %r of %r: %s", outcome, channel.name, channel.data_set.slug, error)
