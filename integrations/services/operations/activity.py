"""Calls, errors and synced records over time, for charts."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from django.db.models import BigIntegerField, F, Q, QuerySet, Sum
from django.db.models.functions import Cast
from django.utils import timezone

from ...models import Call, Tally
from ..access import Caller, visible_data_sets
from .tallies import hour_of

HOUR, DAY = 1, 24

_CALLS = Q(kind=Tally.Kind.CALLS)
_ERRORS = _CALLS & Q(label__in=[Call.Status.FAILED, Call.Status.UNKNOWN])
_RECORDS = Q(kind=Tally.Kind.RECORDS, label__in=["added", "changed", "deleted"])
# In the order of a period's fields.
_SUMS = {
    "calls": Sum("amount", filter=_CALLS, default=0),
    "errors": Sum("amount", filter=_ERRORS, default=0),
    "records": Sum("amount", filter=_RECORDS, default=0),
}


@dataclass(frozen=True)
class Period:
    starts_at: datetime
    calls: int = 0
    errors: int = 0
    records: int = 0


def by_data_set(
    caller: Caller, data_set_ids: Iterable[int], *, hours_each: int = HOUR, periods: int = 24
) -> dict[int, list[Period]]:
    """The latest periods of each, oldest first and without gaps, in one query. Days are UTC's.

    A data set that the caller cannot see has only zeros.
    """
    wanted, numbers = list(data_set_ids), _latest(hours_each, periods)
    rows = _tallies(caller, numbers, hours_each).filter(data_set__in=wanted)
    # Grouped by the bare column, SQLite would read each data set's whole history.
    data_set = Cast("data_set", BigIntegerField())
    grouped = rows.values_list(F("hour") / hours_each, data_set).annotate(**_SUMS)
    sums = {(pk, number): amounts for number, pk, *amounts in grouped}
    return {
        pk: [Period(_start(n, hours_each), *sums.get((pk, n), ())) for n in numbers]
        for pk in wanted
    }


def in_total(caller: Caller, *, hours_each: int = HOUR, periods: int = 24) -> list[Period]:
    """The same, added up over every data set that the caller can see."""
    numbers = _latest(hours_each, periods)
    rows = _tallies(caller, numbers, hours_each)
    grouped = rows.values_list(F("hour") / hours_each).annotate(**_SUMS)
    sums = {number: amounts for number, *amounts in grouped}
    return [Period(_start(n, hours_each), *sums.get(n, ())) for n in numbers]


def _latest(hours_each: int, periods: int) -> range:
    last = hour_of(timezone.now()) // hours_each
    return range(last - periods + 1, last + 1)


def _start(number: int, hours_each: int) -> datetime:
    return datetime.fromtimestamp(number * hours_each * 3600, UTC)


def _tallies(caller: Caller, numbers: range, hours_each: int) -> QuerySet[Tally]:
    caller.require_person()
    return Tally.objects.filter(
        data_set__in=visible_data_sets(caller),
        # Listed, so that the database uses its index by hour and data set.
        hour__in=range(numbers.start * hours_each, numbers.stop * hours_each),
        kind__in=[Tally.Kind.CALLS, Tally.Kind.RECORDS],
    )
