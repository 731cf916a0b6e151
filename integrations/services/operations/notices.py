"""Keeping each channel's notices in step with their causes."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from ...models import Channel, Notice
from . import causes
from .causes import Key

# A cause that comes and goes is told at most this often.
QUIET = timedelta(hours=1)

_UNSENT = (Notice.Status.WAITING, Notice.Status.GIVEN_UP)


def sweep() -> None:
    for channel in Channel.objects.all():
        with suppress(IntegrityError):  # The channel has just been deleted.
            _bring_up_to_date(channel)


def _bring_up_to_date(channel: Channel) -> None:
    # Notices before causes, or one that another worker has just added would seem to have none.
    known = {(each.kind, each.cause): each for each in channel.notices.defer("text")}
    holding = causes.holding(channel)
    holding |= _follow_recoveries(channel, known, holding)
    over: list[int] = []
    gone: list[int] = []
    quiet_since = timezone.now() - QUIET
    for key, notice in known.items():
        if notice.status == Notice.Status.OVER:
            if notice.created_at < quiet_since:
                gone.append(notice.pk)
        elif key not in holding:
            (gone if notice.status in _UNSENT else over).append(notice.pk)
    for batch in _batches(over):
        batch.update(status=Notice.Status.OVER)
    for batch in _batches(gone):
        batch.delete()
    new = [
        Notice(channel=channel, kind=kind, cause=cause, text=text)
        for (kind, cause), text in holding.items()
        if (kind, cause) not in known
    ]
    Notice.objects.bulk_create(new, batch_size=500, ignore_conflicts=True)


def _follow_recoveries(
    channel: Channel, known: dict[Key, Notice], holding: dict[Key, str]
) -> dict[Key, str]:
    """Gives the notices that must stay as they are.

    A recovery takes the place of its failure, so that the next failure is told at once. What
    waits out the quiet hour is the next recovery: good news is never the last word on a failure.
    """
    kept: dict[Key, str] = {}
    for key, text in causes.recoveries(channel).items():
        if key in holding:
            continue
        recovery_key = Notice.Kind.RECOVERY, ":".join(key)
        failure, recovery = known.get(key), known.get(recovery_key)
        if recovery and recovery.status in _UNSENT:
            kept[recovery_key] = text
        elif failure and failure.status == Notice.Status.SENT:
            kept[key] = text
            if not recovery:
                _replace(failure, *recovery_key, text)
    return kept


@transaction.atomic
def _replace(notice: Notice, kind: str, cause: str, text: str) -> None:
    if Notice.objects.filter(pk=notice.pk).delete()[0]:
        Notice.objects.create(channel_id=notice.channel_id, kind=kind, cause=cause, text=text)


def _batches(pks: list[int]) -> Iterable[QuerySet[Notice]]:
    return (Notice.objects.filter(pk__in=pks[at : at + 500]) for at in range(0, len(pks), 500))
