from django.db import models
from django.db.models import Q

from .access import DataSet
from .connections import Connection


class Run(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        PARTIAL = "partial"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (Status.QUEUED, Status.RUNNING)

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="runs", db_index=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    full = models.BooleanField(default=False)
    dry_run = models.BooleanField(default=False)
    is_scheduled = models.BooleanField(default=False)
    # Whether, after a crash, it has somewhere to resume from.
    has_checkpoint = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    added = models.PositiveIntegerField(default=0)
    changed = models.PositiveIntegerField(default=0)
    unchanged = models.PositiveIntegerField(default=0)
    deleted = models.PositiveIntegerField(default=0)
    skipped = models.PositiveIntegerField(default=0)
    # Deletions that wait for a person.
    held = models.PositiveIntegerField(default=0)
    held_of = models.PositiveIntegerField(default=0)
    skipped_items = models.JSONField(default=list)
    error_kind = models.CharField(max_length=20, default="")
    detail = models.TextField(default="")

    # Only the worker that holds the lease may commit.
    lease = models.CharField(max_length=32, default="")
    lease_expires_at = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["connection"],
                condition=Q(status__in=["queued", "running"]),
                name="one_active_run_per_connection",
            )
        ]
        indexes = [models.Index(fields=["connection", "id"], name="runs_of_connection")]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE


class Record(models.Model):
    class Missing(models.IntegerChoices):
        NO = 0
        # Gone at the source. The end of the run deletes it, or holds it for a person.
        PROPOSED = 1
        HELD = 2

    # Unchecked by the database, which would cost two look-ups a row. The run's lease ensures it.
    connection = models.ForeignKey(
        Connection, models.CASCADE, related_name="records", db_index=False, db_constraint=False
    )
    data_set = models.ForeignKey(
        DataSet, models.DO_NOTHING, related_name="records", db_index=False, db_constraint=False
    )
    # The feed's head when it was last added, changed, deleted or restored.
    sequence = models.BigIntegerField(default=0)
    external_id = models.TextField()
    content_hash = models.CharField(max_length=32)
    missing = models.PositiveSmallIntegerField(choices=Missing, default=Missing.NO)
    deleted_at = models.DateTimeField(null=True)
    deleted_by_run = models.BigIntegerField(null=True)
    updated_at = models.DateTimeField(null=True)
    synced_at = models.DateTimeField()
    version = models.TextField(default="")
    title = models.TextField()
    url = models.TextField()
    # The large columns come last, so that SQLite reads the others without passing them.
    data = models.JSONField(null=True)
    text = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["connection", "external_id"], name="one_record_per_item"
            )
        ]
        indexes = [
            models.Index(fields=["data_set", "sequence", "id"], name="records_in_feed_order"),
            models.Index(
                fields=["connection", "id"], condition=Q(deleted_at=None), name="live_records"
            ),
            models.Index(fields=["connection"], condition=Q(missing__gt=0), name="missing_records"),
            models.Index(
                fields=["deleted_at"], condition=Q(deleted_at__isnull=False), name="deleted_records"
            ),
            models.Index(
                fields=["data_set", "id"], condition=Q(deleted_at=None), name="live_in_data_set"
            ),
            # These three cost a sync nothing until it deletes.
            models.Index(
                fields=["data_set", "deleted_at", "id"],
                condition=Q(deleted_at__isnull=False),
                name="deleted_in_data_set",
            ),
            models.Index(
                fields=["connection", "deleted_at", "id"],
                condition=Q(deleted_at__isnull=False),
                name="deleted_of_connection",
            ),
            models.Index(
                fields=["deleted_by_run"],
                condition=Q(deleted_by_run__isnull=False),
                name="deleted_by_run",
            ),
        ]

    def __str__(self) -> str:
        return self.title or self.external_id

    @property
    def is_held(self) -> bool:
        return self.missing == self.Missing.HELD


class Feed(models.Model):
    """A data set's count of changes. Its row lock makes that order the order of commits."""

    data_set = models.OneToOneField(DataSet, models.CASCADE, primary_key=True)
    head = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"The changes of {self.data_set}"


class Tombstone(models.Model):
    """What is left of a record that is gone for good, so that no follower misses its deletion."""

    id = models.BigIntegerField(primary_key=True)  # the record's
    data_set = models.ForeignKey(DataSet, models.CASCADE, db_index=False)
    connection_id = models.BigIntegerField()
    sequence = models.BigIntegerField()
    external_id = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["data_set", "sequence", "id"], name="tombstones_in_feed_order")
        ]

    def __str__(self) -> str:
        return self.external_id
