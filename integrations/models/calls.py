from django.db import models

from .access import DataSet


class Call(models.Model):
    """An entry of the audit log. It holds names and plain ids, so it outlives what they name."""

    class Status(models.TextChoices):
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        DENIED = "denied"

    id = models.UUIDField(primary_key=True)
    data_set = models.ForeignKey(DataSet, models.CASCADE, related_name="calls", db_index=False)
    created_at = models.DateTimeField()
    caller = models.CharField(max_length=150)
    agent_id = models.BigIntegerField(null=True)
    user_id = models.BigIntegerField(null=True)
    connection_id = models.BigIntegerField()
    connection_name = models.CharField(max_length=100)
    tool = models.TextField()
    writes = models.BooleanField()
    status = models.CharField(max_length=10, choices=Status)
    duration_ms = models.PositiveIntegerField(default=0)
    error_kind = models.CharField(max_length=20, default="")
    error_message = models.TextField(default="")
    evidence = models.TextField(default="")
    truncated = models.BooleanField(default=False)
    arguments = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["data_set", "id"], name="calls_of_data_set")]

    def __str__(self) -> str:
        return f"{self.tool} on {self.connection_name}"
