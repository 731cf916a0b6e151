from django.contrib.auth.models import User
from django.db import models
from django.db.models import Q
from django.utils import timezone

from .access import Agent


class ApiKey(models.Model):
    class Status(models.TextChoices):
        ACTIVE = "active"
        # Rotated, and working until its grace period ends.
        RETIRING = "retiring"
        REPLACED = "replaced"
        EXPIRED = "expired"

    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="api_keys")
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="keys")
    name = models.CharField(max_length=100, default="")
    # The first characters, by which a person tells keys apart.
    prefix = models.CharField(max_length=12)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    # The length of life that a rotation passes on.
    lifetime = models.DurationField(null=True)
    last_used_at = models.DateTimeField(null=True)
    requests_per_minute = models.PositiveIntegerField(null=True)
    rotated_at = models.DateTimeField(null=True)
    # Plain ids, which outlive a revoked key. None where that first key is this one.
    first_of_line = models.BigIntegerField(null=True)
    first_of_family = models.BigIntegerField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(user=None) ^ Q(agent=None), name="key_is_users_or_agents"
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.prefix}…)" if self.name else f"{self.prefix}…"

    @property
    def line(self) -> int:
        """The same for a key and its rotations. They share a rate limit and waiting calls."""
        return self.first_of_line or self.pk

    @property
    def family(self) -> int:
        """The same for a line and the keys that it made for its owner: one holder has them all."""
        return self.first_of_family or self.pk

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def status(self) -> ApiKey.Status:
        if self.rotated_at:
            return self.Status.REPLACED if self.is_expired else self.Status.RETIRING
        return self.Status.EXPIRED if self.is_expired else self.Status.ACTIVE


class RateWindow(models.Model):
    """The requests that a line of keys has made in its current minute."""

    line = models.BigIntegerField(primary_key=True)
    ends_at = models.FloatField()  # Unix time
    requests = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.requests} requests"
