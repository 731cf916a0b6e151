from django.contrib.auth.models import User
from django.db import models
from django.db.models import Q

from .access import Agent


class ApiKey(models.Model):
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="api_keys")
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="keys")
    # The first characters, by which a person tells keys apart.
    prefix = models.CharField(max_length=12)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)
    requests_per_minute = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(user=None) ^ Q(agent=None), name="key_is_users_or_agents"
            )
        ]

    def __str__(self) -> str:
        return f"{self.prefix}…"
