from django.db import models
from django.db.models import Q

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

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="runs")
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    full = models.BooleanField(default=False)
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

    def __str__(self) -> str:
        return f"Run {self.pk}"

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE


class Record(models.Model):
    connection = models.ForeignKey(
        Connection, models.CASCADE, related_name="records", db_index=False
    )
    external_id = models.TextField()
    title = models.TextField()
    url = models.TextField()
    updated_at = models.DateTimeField(null=True)
    synced_at = models.DateTimeField()
    deleted_at = models.DateTimeField(null=True)
    # Absent from a complete listing, but kept until a person confirms.
    is_held = models.BooleanField(default=False)
    content_hash = models.CharField(max_length=32)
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
            models.Index(
                fields=["connection", "id"], condition=Q(deleted_at=None), name="live_records"
            )
        ]

    def __str__(self) -> str:
        return self.title or self.external_id
