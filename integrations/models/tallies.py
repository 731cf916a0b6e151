from typing import Any

from django.db import models
from django.db.models.signals import post_save
from django.dispatch import receiver

from .access import DataSet
from .calls import Call
from .connections import Connection
from .sync import Run


class Tally(models.Model):
    """A sum that only grows. It outlives the calls and runs that were added to it."""

    class Kind(models.TextChoices):
        CALLS = "calls"  # labelled by status
        DURATIONS = "durations"  # calls again, by the milliseconds that they stayed within
        MILLISECONDS = "milliseconds"
        RUNS = "runs"  # by status
        RECORDS = "records"  # by what became of them

    ALL_TIME = 0

    data_set = models.ForeignKey(DataSet, models.CASCADE, related_name="tallies")
    hour = models.PositiveIntegerField()  # since 1970, or ALL_TIME
    kind = models.CharField(max_length=12, choices=Kind)
    label = models.CharField(max_length=12)
    amount = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["hour", "data_set", "kind", "label"], name="one_tally_per_hour"
            )
        ]

    def __str__(self) -> str:
        return f"{self.amount} {self.label} {self.kind}"


class Uncounted(models.Model):
    """A call or a run that was stored before its end, and is in no tally yet."""

    # Plain ids, so that calls and runs are still deleted in bulk.
    call_id = models.UUIDField(null=True)
    run_id = models.BigIntegerField(null=True)

    def __str__(self) -> str:
        return str(self.call_id or self.run_id)


class LastSuccess(models.Model):
    """When a connection last synced. Its runs cannot say, because they are pruned."""

    connection = models.OneToOneField(
        Connection, models.CASCADE, primary_key=True, related_name="last_success"
    )
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"The last successful sync of {self.connection}"


@receiver(post_save, sender=Call)
@receiver(post_save, sender=Run)
def _count_later(instance: Call | Run, created: bool, raw: bool, **_: Any) -> None:
    """Noted at the start, because each can end in many ways, most of them a bare UPDATE."""
    if created and not raw:
        column = "call_id" if isinstance(instance, Call) else "run_id"
        Uncounted.objects.create(**{column: instance.pk})
