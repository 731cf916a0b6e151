"""Reading no more of records' texts than search needs. One text can have 50 MB."""

from django.db.models import QuerySet
from django.db.models.functions import Left

from ...models import Record
from .terms import MAX_TEXT_CHARACTERS

# Little enough to read for a whole batch at once, and all there is of most texts.
START_LENGTH = 8000


def with_start(records: QuerySet[Record]) -> QuerySet[Record]:
    return records.annotate(start_of_text=Left("text", START_LENGTH))


def start(record: Record) -> str:
    return str(vars(record)["start_of_text"])


def searched(record: Record) -> str:
    """The part that is indexed, of a record that came through `with_start`."""
    if len(start(record)) < START_LENGTH:
        return start(record)
    row = Record.objects.filter(pk=record.pk).values_list(Left("text", MAX_TEXT_CHARACTERS))
    return str((row.first() or [""])[0])
