from django.db import models
from django.db.models import F, Q

from .connections import Connection

# By status, then severity. Spelt out, because SQLite finds no index for an expression that
# has parameters.
URGENCY = models.Func(
    models.Func(
        "status",
        template="CASE %(expressions)s WHEN 'open' THEN 0 WHEN 'acknowledged' THEN 3 ELSE 6 END",
    ),
    models.Func(
        "severity",
        template="CASE %(expressions)s WHEN 'critical' THEN 0 WHEN 'warning' THEN 1 ELSE 2 END",
    ),
    # In the order in which a migration writes them, or Django takes the index for another.
    arg_joiner=" + ",
    output_field=models.IntegerField(),
    template="(%(expressions)s)",
)


class Finding(models.Model):
    class Status(models.TextChoices):
        OPEN = "open"
        ACKNOWLEDGED = "acknowledged"
        RESOLVED = "resolved"

    class Severity(models.TextChoices):
        CRITICAL = "critical"
        WARNING = "warning"
        INFO = "info"

    connection = models.ForeignKey(
        Connection, models.CASCADE, related_name="findings", db_index=False
    )
    # Of kind, target and cause, which may be too long for an index.
    fingerprint = models.CharField(max_length=64)
    category = models.TextField()
    kind = models.TextField()
    target = models.TextField()
    cause = models.TextField()
    severity = models.CharField(max_length=10, choices=Severity)
    summary = models.TextField()
    evidence = models.JSONField(default=dict)

    status = models.CharField(max_length=12, choices=Status, default=Status.OPEN)
    first_seen = models.DateTimeField()
    last_seen = models.DateTimeField()
    opened_at = models.DateTimeField()
    times_opened = models.PositiveIntegerField(default=1)
    resolved_at = models.DateTimeField(null=True)
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.TextField(default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["connection", "fingerprint"], name="one_finding_per_condition"
            )
        ]
        indexes = [
            models.Index(
                fields=["connection"], condition=~Q(status="resolved"), name="unresolved_findings"
            ),
            models.Index(URGENCY, F("opened_at").desc(), "id", name="findings_by_urgency"),
        ]

    def __str__(self) -> str:
        return self.summary

    @classmethod
    def still_open(cls) -> models.QuerySet[Finding]:
        # The exclusion lets the database use its index of unresolved findings.
        return cls.objects.exclude(status=cls.Status.RESOLVED).filter(status=cls.Status.OPEN)


class SignIns(models.Model):
    """The attempts on one account of a monitored system that are not known to have succeeded."""

    account = models.CharField(max_length=64, primary_key=True)  # a keyed hash
    # By the password's keyed hash: when it was last sent, and what came of it.
    attempts = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"The sign-ins of {self.account}"
