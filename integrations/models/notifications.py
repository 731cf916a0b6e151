from django.db import models

from .access import DataSet
from .sealed import Sealed


class Channel(Sealed):
    """Where a data set's notifications go."""

    data_set = models.ForeignKey(DataSet, models.CASCADE, related_name="channels")
    name = models.CharField(max_length=100)
    encrypted_url = models.TextField()

    def __str__(self) -> str:
        return self.name

    def label_of(self, column: str) -> str:
        return f"channel:{self.pk}:{column}"


class Notice(models.Model):
    """A notification that waits to be sent."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="notices")
    title = models.TextField()

    def __str__(self) -> str:
        return self.title
