from django.db import models

from .access import DataSet


class Tally(models.Model):
    data_set = models.ForeignKey(DataSet, models.CASCADE, related_name="tallies")

    def __str__(self) -> str:
        return f"Tally {self.pk}"
