from django.db import models

from .access import DataSet


class Event(models.Model):
    """A change that a person made. It holds names, so it outlives what they name."""

    # None for the installation's own: people, groups and their keys.
    data_set = models.ForeignKey(DataSet, models.CASCADE, null=True, related_name="events")
    created_at = models.DateTimeField(auto_now_add=True)
    actor = models.CharField(max_length=150)
    # A kind of thing and what was done to it, as in "connection.changed".
    action = models.CharField(max_length=40)
    subject = models.TextField()
    details = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"{self.action}: {self.subject}"
