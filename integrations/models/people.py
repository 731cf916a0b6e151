from django.db import models

from .access import DataSet, Role


class Invitation(models.Model):
    token_hash = models.CharField(max_length=64, unique=True)
    data_set = models.ForeignKey(DataSet, models.CASCADE, null=True, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role, default="")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invitation {self.pk}"
