from django.db import models
from django.db.models import Q
from django.utils import timezone

from .access import DataSet
from .sealed import Sealed

# What an index holds of a tool's name, which can be longer than PostgreSQL allows there.
TOOL_KEY = "lower(substr(%(expressions)s, 1, 64))"


class Call(Sealed):
    """An entry of the audit log. It holds names and plain ids, so it outlives what they name."""

    class Status(models.TextChoices):
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        PENDING = "pending"
        DENIED = "denied"
        EXPIRED = "expired"
        UNKNOWN = "unknown"

    class Via(models.TextChoices):
        REST = "rest", "REST"
        MCP = "mcp", "MCP"
        PYTHON = "python"
        PAGE = "page"

    id = models.UUIDField(primary_key=True)
    data_set = models.ForeignKey(DataSet, models.CASCADE, related_name="calls", db_index=False)
    created_at = models.DateTimeField()
    caller = models.CharField(max_length=150)
    via = models.CharField(max_length=10, choices=Via)
    agent_id = models.BigIntegerField(null=True)
    user_id = models.BigIntegerField(null=True)
    key_id = models.BigIntegerField(null=True)
    connection_id = models.BigIntegerField(null=True)
    connection_name = models.CharField(max_length=100)
    tool = models.TextField()
    writes = models.BooleanField()
    status = models.CharField(max_length=10, choices=Status)
    duration_ms = models.PositiveIntegerField(default=0)
    error_kind = models.CharField(max_length=20, default="")
    error_message = models.TextField(default="")
    evidence = models.TextField(default="")
    truncated = models.BooleanField(default=False)

    # The rest is for calls that write or ask, which are stored before anything is sent.
    target = models.TextField(default="")
    pin = models.CharField(max_length=64, default="")
    request_hash = models.CharField(max_length=64, default="")
    idempotency_hash = models.CharField(max_length=64, default="")
    decided_by = models.CharField(max_length=150, default="")
    # Who looked in the other system, where the outcome is unknown.
    checked_by = models.CharField(max_length=150, default="")
    # Set once, by whoever wins the right to send it. It stays pending until the answer is in.
    started_at = models.DateTimeField(null=True)
    # Before the start, when the request lapses. After it, when the sender is taken for dead.
    expires_at = models.DateTimeField(null=True)
    undo_of = models.UUIDField(null=True)
    is_undone = models.BooleanField(default=False)
    encrypted_undo = models.TextField(default="")
    has_blocks = models.BooleanField(default=False)

    arguments = models.JSONField()  # scrubbed
    encrypted_arguments = models.TextField(default="")  # exact, while they may still be sent
    result = models.JSONField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["data_set", "id"], name="calls_of_data_set"),
            models.Index(
                fields=["data_set", "expires_at"],
                condition=Q(status="pending"),
                name="pending_calls",
            ),
            # For the log's filters. SQLite has no statistics, and would use these to look for
            # pending calls too. With a condition, each serves only a query that repeats it.
            models.Index(
                fields=["data_set", "agent_id", "id"],
                condition=~Q(agent_id=0),
                name="calls_of_agent",
            ),
            models.Index(
                fields=["data_set", "connection_id", "id"],
                condition=~Q(connection_id=0),
                name="calls_of_connection",
            ),
            models.Index(
                "data_set", models.Func("tool", template=TOOL_KEY), "id", name="calls_of_tool"
            ),
            models.Index(
                fields=["data_set", "status", "id"],
                condition=~Q(status="succeeded"),
                name="unsuccessful_calls",
            ),
            models.Index(fields=["data_set", "id"], condition=Q(writes=True), name="writing_calls"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["idempotency_hash"],
                condition=Q(idempotency_hash__gt=""),
                name="one_call_per_idempotency_key",
            ),
            models.UniqueConstraint(
                fields=["undo_of"],
                condition=Q(undo_of__isnull=False) & ~Q(status="failed"),
                name="one_undo_per_call",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.tool} on {self.connection_name}"

    def label_of(self, column: str) -> str:
        return f"call:{self.pk}:{column}"

    @classmethod
    def awaiting_approval(cls) -> models.QuerySet[Call]:
        pending = cls.objects.filter(status=cls.Status.PENDING)
        return pending.filter(started_at=None, expires_at__gt=timezone.now())

    @property
    def awaits_approval(self) -> bool:
        return self.status == self.Status.PENDING and self.started_at is None

    @property
    def can_undo(self) -> bool:
        return bool(self.encrypted_undo)
