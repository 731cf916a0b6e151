from typing import Any, Self

from django.db import models


class Installation(models.Model):
    """The one row of facts that every process shares."""

    # Changes whenever something that the gate keeps in memory does.
    revision = models.CharField(max_length=32, default="")
    key_fingerprint = models.CharField(max_length=16, default="")
    # Changes with each restore, after which a position in a change feed means something else.
    epoch = models.CharField(max_length=8, default="")
    setup_token_hash = models.CharField(max_length=64, default="")
    worker_seen_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return "this installation"

    @classmethod
    def get(cls) -> Self:
        return cls.objects.get_or_create(pk=1)[0]

    @classmethod
    def set(cls, **values: Any) -> None:
        if not cls.objects.update(**values):
            cls.objects.update_or_create(pk=1, defaults=values)
