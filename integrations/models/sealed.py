from django.db import models


class Sealed(models.Model):
    """A row with columns named `encrypted_…`, which only the vault reads and writes."""

    class Meta:
        abstract = True

    def label_of(self, column: str) -> str:
        """What that column's ciphertext is bound to. It must never change for a stored row."""
        raise NotImplementedError
