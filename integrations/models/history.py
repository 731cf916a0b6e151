from django.db import models

from .access import DataSet


class Event(models.Model):
    """A change that a person made. It holds names, so it outlives what they name."""

    # None for the installation's own: people, groups and their keys. Those of a deleted data set
    # join them, so that its admin cannot erase them.
    data_set = models.ForeignKey(DataSet, models.SET_NULL, null=True, related_name="events")
    data_set_name = models.CharField(max_length=100, default="")
    created_at = models.DateTimeField(auto_now_add=True)
    actor = models.CharField(max_length=150)
    # The name and prefix of the API key that the actor used, if any.
    actor_key = models.CharField(max_length=150, default="")
    # A kind of thing and what was done to it, as in "connection.changed".
    action = models.CharField(max_length=40)
    subject = models.TextField()
    details = models.JSONField(default=dict)
    # All of it in folded case, because the databases differ in how they match JSON and accents.
    searched_text = models.TextField(default="")

    def __str__(self) -> str:
        return f"{self.action}: {self.subject}"
