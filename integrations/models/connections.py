from django.contrib.auth.models import User
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower

from ..registry import Entry, registry
from ..sdk import BaseIntegrationManager
from .access import DataSet
from .sealed import Sealed


class Connection(Sealed):
    class Status(models.TextChoices):
        ACTIVE = "active"
        PAUSED = "paused"
        NEEDS_AUTHORIZATION = "needs_authorization", "Needs authorization"
        # These two are never stored: they follow from the installed code and keys.
        NEEDS_SETTINGS = "needs_settings", "Needs settings"
        UNAVAILABLE = "unavailable"

    data_set = models.ForeignKey(DataSet, models.CASCADE, related_name="connections")
    integration = models.CharField(max_length=100)
    name = models.CharField(max_length=100)
    # Fixed for life, because agents know the connection's tools by it.
    slug = models.SlugField()
    status = models.CharField(max_length=20, choices=Status, default=Status.ACTIVE)
    is_exclusive = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    encrypted_settings = models.TextField()
    # Changes with the settings, but not when tokens are renewed.
    version = models.CharField(max_length=32, default="")
    # Counts the times that an integration stored tokens which it had renewed by itself.
    generation = models.PositiveIntegerField(default=0)
    # Encrypted too: a cursor can be a link with a credential in it.
    encrypted_cursor = models.TextField(default="")
    ca_certificate = models.TextField(default="")
    reach = models.CharField(max_length=10)
    # How many calls each process may have under way at once.
    max_calls = models.PositiveSmallIntegerField(default=256)

    # Why a person must press Connect. It outlasts a pause.
    authorization_problem = models.TextField(default="")
    renewal_due_at = models.DateTimeField(null=True, db_index=True)
    renewal_lease = models.CharField(max_length=32, default="")
    renewal_lease_ends_at = models.DateTimeField(null=True)

    # Identifies a provider's usable tools. Empty while it has none.
    catalogue_digest = models.CharField(max_length=64, default="")

    # An interval or a cron expression. Empty: only on demand.
    schedule = models.CharField(max_length=100, default="1h")
    time_zone = models.CharField(max_length=64, default="UTC")
    # How often a scheduled run lists everything, which finds what incremental runs miss.
    full_every_hours = models.PositiveIntegerField(default=24)
    next_run_at = models.DateTimeField(null=True, db_index=True)
    full_started_at = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(default=0)

    checked_at = models.DateTimeField(null=True)
    check_kind = models.CharField(max_length=20, default="")  # empty if it passed
    check_detail = models.TextField(default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["data_set", "slug"], name="connection_slug_is_unique"),
            models.UniqueConstraint(
                fields=["data_set", "integration"],
                condition=Q(is_exclusive=True),
                name="one_connection_if_exclusive",
            ),
        ]
        indexes = [
            models.Index(
                fields=["data_set", "integration", "status", "id"], name="connections_of_kind"
            ),
            models.Index("data_set", Lower("name"), "id", name="connections_by_name"),
        ]

    def __str__(self) -> str:
        return self.name

    def label_of(self, column: str) -> str:
        return f"connection:{self.pk}:{self.integration}:{column}"

    @property
    def entry(self) -> Entry | None:
        """None while the plug-in is missing."""
        return registry().integrations.get(self.integration)

    @property
    def syncs(self) -> bool:
        return self.entry is not None and self.entry.syncs

    @property
    def provides_tools(self) -> bool:
        return self.entry is not None and self.entry.provides_tools

    @property
    def manager_class(self) -> type[BaseIntegrationManager]:
        """For its rules. Without one of its own, those of the base class hold."""
        entry = self.entry
        return (entry and entry.manager) or BaseIntegrationManager

    def set_paused(self, paused: bool) -> None:
        running = (
            self.Status.NEEDS_AUTHORIZATION if self.authorization_problem else self.Status.ACTIVE
        )
        self.status = self.Status.PAUSED if paused else running

    def require_authorization(self, problem: str) -> None:
        """An empty problem lifts the requirement."""
        self.authorization_problem = problem
        self.set_paused(self.status == self.Status.PAUSED)


class Authorization(Sealed):
    """An OAuth sign-in that a person has started and not yet finished."""

    state_hash = models.CharField(max_length=64, unique=True)
    connection = models.ForeignKey(Connection, models.CASCADE)
    user = models.ForeignKey(User, models.CASCADE)
    version = models.CharField(max_length=32)
    expires_at = models.DateTimeField()
    encrypted_client = models.TextField()

    def __str__(self) -> str:
        return f"The sign-in of {self.user} to {self.connection}"

    def label_of(self, column: str) -> str:
        return f"authorization:{self.state_hash}"


class Catalogue(models.Model):
    """What a tool provider last listed. Each mapping is by the tool's name."""

    connection = models.OneToOneField(Connection, models.CASCADE, primary_key=True)
    attempted_at = models.DateTimeField(null=True)
    listed_at = models.DateTimeField(null=True)
    error = models.TextField(default="")
    # Description, parameters and whether it writes. Kept through a failure.
    tools = models.JSONField(default=dict)
    # The same, as they were at set-up or when an admin last accepted them.
    reviewed = models.JSONField(default=dict)
    # Whether it writes, where an admin has overruled the provider.
    classified = models.JSONField(default=dict)
    # Why it cannot be offered.
    skipped = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"The tools of {self.connection}"
