from collections.abc import Collection, Iterable
from typing import Any, Self

from django.db import models

PREFIX = "encrypted_"


class Sealed(models.Model):
    """A row with columns named `encrypted_…`, which only the vault reads and writes."""

    # The ciphertexts as they were last read or saved, by field.
    _as_stored: dict[str, str] = {}

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        """Leaves out ciphertext that is as it was read: its key may have been retired since."""
        names = options.get("update_fields")
        if not self._state.adding and self.pk is not None and not options.get("force_insert"):
            if names is None:
                fields = self._meta.concrete_fields
                names = [f.attname for f in fields if not f.primary_key and f.attname in vars(self)]
            same = {name for name, old in self._as_stored.items() if old == vars(self).get(name)}
            options["update_fields"] = [name for name in names if name not in same]
        super().save(**options)
        self._note_stored(names)

    @classmethod
    def from_db(
        cls, db: str | None, field_names: Collection[str], values: Collection[Any], **options: Any
    ) -> Self:
        row = super().from_db(db, field_names, values, **options)
        row._note_stored(field_names)
        return row

    def refresh_from_db(
        self,
        using: str | None = None,
        fields: Iterable[str] | None = None,
        from_queryset: Any = None,
    ) -> None:
        super().refresh_from_db(using, fields, from_queryset)
        self._note_stored(fields)

    def label_of(self, column: str) -> str:
        """What that column's ciphertext is bound to. It must never change for a stored row."""
        raise NotImplementedError

    def _note_stored(self, names: Iterable[str] | None) -> None:
        values = vars(self)
        names = values if names is None else names
        noted = {name: values[name] for name in names if name.startswith(PREFIX)}
        # An empty value is always written, because it may be meant to clear a newer one.
        self._as_stored = {
            name: value for name, value in (self._as_stored | noted).items() if value
        }
