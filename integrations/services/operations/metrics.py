"""Prometheus metrics. They come from the database alone, so every process gives the same.

The only label whose values are not fixed is the data set.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any

from django.db.models import Case, Count, F, Max, Min, QuerySet, Value, When
from django.db.models.functions import Coalesce
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from ...models import Call, Channel, Connection, DataSet, Finding, Run, Tally
from ...registry import registry
from ..access import Caller, visible_data_sets
from . import tallies, worker

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4

_CALL_ENDS = [status for status in Call.Status.values if status != Call.Status.PENDING]
_RUN_ENDS = [status for status in Run.Status.values if status not in Run.ACTIVE]
# Telling that settings need an edit would mean decrypting those of every connection.
_CONNECTION_STATUSES = [
    s for s in Connection.Status.values if s != Connection.Status.NEEDS_SETTINGS
]

# By data set and label.
_Counts = Mapping[tuple[int, str], int]


def exposition(caller: Caller) -> bytes:
    """Of the data sets that this person can see."""
    caller.require_person()
    return generate_latest(_Scrape(visible_data_sets(caller)))


class _Scrape(Collector):
    def __init__(self, data_sets: QuerySet[DataSet]) -> None:
        self._data_sets = data_sets
        self._slugs = dict(data_sets.order_by("slug").values_list("pk", "slug"))

    def collect(self) -> Iterator[Metric]:
        yield from self._totals()
        yield from self._connections()
        yield from self._backlog()
        seen_at = worker.seen_at()
        yield GaugeMetricFamily(
            "tidegate_worker_heartbeat_timestamp_seconds",
            "When a worker last did its sweep. 0 if none ever has.",
            value=seen_at.timestamp() if seen_at else 0,
        )

    def _totals(self) -> Iterator[Metric]:
        sums: dict[str, Counter[tuple[int, str]]] = {kind: Counter() for kind in Tally.Kind}
        rows = Tally.objects.filter(hour=Tally.ALL_TIME, data_set__in=self._data_sets)
        for kind, pk, label, amount in rows.values_list("kind", "data_set", "label", "amount"):
            sums[kind][pk, label] = amount
        for kind, meaning, label, values in (
            (Tally.Kind.CALLS, "Calls that have ended.", "status", _CALL_ENDS),
            (Tally.Kind.RUNS, "Runs that have ended.", "status", _RUN_ENDS),
            (Tally.Kind.RECORDS, "Records of ended runs.", "outcome", tallies.RECORD_OUTCOMES),
        ):
            yield self._counts(kind, meaning, label, values, sums[kind], is_counter=True)
        yield self._durations(sums[Tally.Kind.DURATIONS], sums[Tally.Kind.MILLISECONDS])

    def _durations(self, calls: _Counts, milliseconds: _Counts) -> Metric:
        metric = HistogramMetricFamily(
            "tidegate_call_duration_seconds", "How long tools ran.", labels=["data_set"]
        )
        bounds = [*(str(bound / 1000) for bound in tallies.DURATION_BOUNDS_MS), "+Inf"]
        for pk, slug in self._slugs.items():
            within = accumulate(calls[pk, label] for label in tallies.DURATION_LABELS)
            buckets = list(zip(bounds, within, strict=True))
            metric.add_metric([slug], buckets, milliseconds[pk, ""] / 1000)
        return metric

    def _connections(self) -> Iterator[Metric]:
        rows = Connection.objects.filter(data_set__in=self._data_sets)
        status = Case(
            When(integration__in=list(registry().integrations), then=F("status")),
            default=Value(Connection.Status.UNAVAILABLE.value),
        )
        yield self._counts(
            "connections", "Connections.", "status", _CONNECTION_STATUSES, _count(rows, status)
        )
        active = rows.filter(status=Connection.Status.ACTIVE)
        result = Case(
            When(checked_at=None, then=Value("untested")),
            When(check_kind="", then=Value("passed")),
            default=Value("failed"),
        )
        yield self._counts(
            "connection_tests",
            "Active connections, by the result of their last test.",
            "result",
            ["passed", "failed", "untested"],
            _count(active, result),
        )
        yield self._times(
            "oldest_test",
            "The last test of the active connection that was tested longest ago.",
            active.values_list("data_set").annotate(at=Min("checked_at")),
        )
        yield self._numbers(
            "failing_syncs",
            "Active connections whose last sync ended with an error.",
            active.filter(failures__gt=0),
        )
        yield self._times(
            "last_sync_success",
            "The latest successful sync.",
            rows.values_list("data_set").annotate(at=Max("last_success__at")),
        )
        sources = [entry.id for entry in registry().integrations.values() if entry.syncs]
        yield self._times(
            "oldest_sync_success",
            "The last successful sync of the scheduled connection that has waited longest for one.",
            active.filter(integration__in=sources)
            .exclude(schedule="")
            .values_list("data_set")
            .annotate(at=Min(Coalesce("last_success__at", "created_at"))),
        )

    def _backlog(self) -> Iterator[Metric]:
        # Not narrowed to the data sets, which would lead the database away from its small index.
        yield self._numbers(
            "approvals_waiting", "Calls that wait for a person.", Call.awaiting_approval()
        )
        yield self._numbers(
            "failing_channels",
            "Notification channels whose last message failed.",
            Channel.objects.exclude(error=""),
        )
        yield self._counts(
            "findings_open",
            "Findings that are neither acknowledged nor resolved.",
            "severity",
            Finding.Severity.values,
            _count(Finding.still_open(), "severity", "connection__"),
        )
        yield self._counts(
            "runs_active",
            "Runs that wait for a worker, and those that have one.",
            "status",
            [status.value for status in Run.ACTIVE],
            _count(Run.objects.filter(status__in=Run.ACTIVE), "status", "connection__"),
        )

    def _counts(
        self,
        name: str,
        meaning: str,
        label: str,
        values: Sequence[str],
        counts: _Counts,
        *,
        is_counter: bool = False,
    ) -> Metric:
        metric = Metric(f"tidegate_{name}", meaning, "counter" if is_counter else "gauge")
        sample = metric.name + ("_total" if is_counter else "")
        # Zeros too: Prometheus sees no increase in a series that begins at 1.
        for pk, slug in self._slugs.items():
            for value in values:
                metric.add_sample(sample, {"data_set": slug, label: value}, counts[pk, value])
        return metric

    def _numbers(self, name: str, meaning: str, rows: QuerySet[Any]) -> Metric:
        metric = GaugeMetricFamily(f"tidegate_{name}", meaning, labels=["data_set"])
        counts = dict(rows.values_list("data_set").annotate(count=Count("*")))
        for pk, slug in self._slugs.items():
            metric.add_metric([slug], counts.get(pk, 0))
        return metric

    def _times(self, name: str, meaning: str, rows: QuerySet[Any, Any]) -> Metric:
        name = f"tidegate_{name}_timestamp_seconds"
        metric = GaugeMetricFamily(name, meaning, labels=["data_set"])
        times: dict[int, datetime | None] = dict(rows)
        for pk, slug in self._slugs.items():
            if at := times.get(pk):
                metric.add_metric([slug], at.timestamp())
        return metric


def _count(rows: QuerySet[Any], label: str | Case, through: str = "") -> _Counts:
    groups = rows.values_list(f"{through}data_set", label).annotate(count=Count("*"))
    return Counter({(pk, value): count for pk, value, count in groups})
