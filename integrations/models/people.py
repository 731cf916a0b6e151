from django.contrib.auth.models import User
from django.db import models

from .access import DataSet, Role


class Standing(models.TextChoices):
    """What a person may do outside any data set. Each can do all that the ones before it can."""

    GUEST = "guest", "Guest"
    REGULAR = "regular", "Regular"
    SUPERUSER = "superuser", "Administrator"

    @property
    def rank(self) -> int:
        return list(Standing).index(self)

    @classmethod
    def of(cls, user: User) -> Standing:
        if user.is_superuser:
            return cls.SUPERUSER
        return cls.GUEST if hasattr(user, "guest") else cls.REGULAR


class Guest(models.Model):
    """Marks a person who has their roles and nothing else."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="guest")

    def __str__(self) -> str:
        return str(self.user)


class Invitation(models.Model):
    """Deleted once it is accepted or revoked."""

    token_hash = models.CharField(max_length=64, unique=True)
    # Whom it is meant for. Only a reminder: whoever has the link can accept.
    name = models.CharField(max_length=100)
    maker = models.ForeignKey(User, models.CASCADE, related_name="invitations")
    standing = models.CharField(max_length=10, choices=Standing)
    data_set = models.ForeignKey(DataSet, models.CASCADE, null=True, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role, default="")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class PasswordReset(models.Model):
    """A reset link is signed rather than stored, and works only while its row exists."""

    user = models.OneToOneField(User, models.CASCADE, related_name="password_reset")
    maker = models.ForeignKey(User, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return str(self.user)
