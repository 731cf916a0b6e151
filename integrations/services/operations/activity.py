"""Calls, errors and synced records over time, for charts."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from django.db.models import F, Q, Sum
from django.utils import timezone

from ...models import Call, Tally
from ..access import Caller, visible_data_sets
from .tallies import hour_of

HOUR, DAY = 1, 24

_CALLS = Q(kind=Tally.Kind.CALLS)
_SUMS = {
    "calls": _CALLS,
    "errors": _CALLS & Q(label__in=[Call.Status.FAILED, Call.Status.UNKNOWN]),
    "records": Q(kind=Tally.Kind.RECORDS, label__in=["added", "changed", "deleted"]),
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
    caller.require_person()
    wanted = list(data_set_ids)
    last = hour_of(timezone.now()) // hours_each
    numbers = range(last - periods + 1, last + 1)
    rows = (
        Tally.objects.filter(
            data_set__in=visible_data_sets(caller).filter(pk__in=wanted),
            hour__gte=numbers.start * hours_each,
        )
        .values_list("data_set", F("hour") / hours_each)
        .annotate(**{name: Sum("amount", filter=only, default=0) for name, only in _SUMS.items()})
    )
    sums = {(pk, number): dict(zip(_SUMS, amounts, strict=True)) for pk, number, *amounts in rows}
    starts = {n: datetime.fromtimestamp(n * hours_each * 3600, UTC) for n in numbers}
    return {pk: [Period(starts[n], **sums.get((pk, n), {})) for n in numbers] for pk in wanted}
