"""When a connection syncs next: by its interval or cron expression, or to retry a failure."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import TypedDict, Unpack
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from django.db import transaction
from django.utils import timezone

from ...models import Connection, Run
from ...sdk import ErrorKind
from ..refusals import Invalid, NotFound
from . import runs

FIRST_RETRY = timedelta(minutes=1)
EARLY_RETRIES = 5
MAX_INTERVAL = timedelta(days=366)

_PASSING: tuple[ErrorKind, ...] = ("transport", "timeout", "rate_limited", "http")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_INTERVAL = re.compile(r"(?:every )?([0-9]{1,6})? ?([mhdw]|(?:min|minute|hr|hour|day|week)s?)")
_WORDS = {
    "hourly": "1h",
    "daily": "1d",
    "weekly": "1w",
    "manual": "",
    "never": "",
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
}
_HELP = 'Give an interval such as "15m", "6h" or "1d", or a cron expression such as "0 6 * * 1-5".'


class Timing(TypedDict, total=False):
    schedule: str
    time_zone: str
    full_every_hours: int


def change(connection: Connection, **timing: Unpack[Timing]) -> None:
    """Check what was typed and set it. The caller saves."""
    before = (connection.schedule, connection.time_zone)
    if "schedule" in timing:
        connection.schedule = _clean_schedule(timing["schedule"])
    if "time_zone" in timing:
        connection.time_zone = _clean_zone(timing["time_zone"])
    connection.full_every_hours = timing.get("full_every_hours", connection.full_every_hours)
    if not 0 <= connection.full_every_hours <= 24 * 366:
        raise Invalid.field("full_every_hours", "Give up to 8784 hours, or 0 for only on demand.")
    if connection.syncs and before != (connection.schedule, connection.time_zone):
        last = (
            connection.runs.filter(dry_run=False).order_by("pk").last() if connection.pk else None
        )
        # The other system's Retry-After outranks any schedule.
        if not (connection.failures and last and last.error_kind == "rate_limited"):
            connection.next_run_at = next_run(connection)


def next_run(connection: Connection) -> datetime | None:
    return next_after(connection.schedule, connection.time_zone, timezone.now())


def next_after(schedule: str, zone: str, moment: datetime) -> datetime | None:
    if not schedule:
        return None
    if interval := _interval(schedule):
        return moment + interval
    found = next(CronSim(schedule, moment.astimezone(ZoneInfo(zone))), None)
    return found and found.astimezone(UTC)


def queue_due() -> None:
    now = timezone.now()
    due = Connection.objects.filter(next_run_at__lte=now, status=Connection.Status.ACTIVE)
    # A dry run would be taken for the real one, so that stays due until it ends.
    trying = Run.objects.filter(dry_run=True, status__in=Run.ACTIVE).values("connection")
    for connection in due.exclude(pk__in=trying).order_by("next_run_at")[:500]:
        period, last = timedelta(hours=connection.full_every_hours), connection.full_started_at
        full = bool(period) and (last is None or now - last >= period)
        with suppress(NotFound), transaction.atomic():
            # Moved on here as well, in case the run is cancelled and never sets it.
            if due.filter(pk=connection.pk).update(next_run_at=next_run(connection)):
                runs.queue(connection, full=full, is_scheduled=True)


def after_run(run: Run, failure: ErrorKind | None, asked_wait: float | None) -> None:
    """Inside the run's last commit."""
    connection, now = runs.lock(run.connection_id), timezone.now()
    due, failures = next_run(connection), 0
    if failure:
        # A run that got further than the last is not the same failure again.
        failures = 1 if run.added or run.changed else connection.failures + 1
        longest = connection.manager_class.LONGEST_BACK_OFF
        back_off = min(FIRST_RETRY * 2 ** min(failures - 1, 20), longest)
        if asked_wait is not None:
            due = now + max(
                timedelta(seconds=min(asked_wait, MAX_INTERVAL.total_seconds())), back_off
            )
        elif failure in _PASSING and failures <= EARLY_RETRIES:
            due = now + back_off
        elif due and due < now + back_off:
            due = next_after(connection.schedule, connection.time_zone, now + back_off)
    # A full run that got somewhere counts, so that the retry resumes it instead of starting over.
    counts_as_full = run.full and (run.has_checkpoint or not failure)
    Connection.objects.filter(pk=connection.pk).update(
        next_run_at=due,
        failures=failures,
        full_started_at=run.started_at if counts_as_full else connection.full_started_at,
    )


def _interval(schedule: str) -> timedelta | None:
    match = _INTERVAL.fullmatch(schedule)
    return match and timedelta(**{_UNITS[match[2][0]]: int(match[1] or 1)})


def _clean_schedule(typed: str) -> str:
    if re.search(r"[0-9] ?M$", typed.strip()):
        raise Invalid.field("schedule", 'Write minutes as "m", and months as days or in cron.')
    schedule = " ".join(typed.lower().split())
    schedule = _WORDS.get(schedule, schedule)
    if match := _INTERVAL.fullmatch(schedule):
        if not timedelta() < (_interval(schedule) or timedelta()) <= MAX_INTERVAL:
            raise Invalid.field("schedule", "Give an interval from a minute to a year.")
        return f"{int(match[1] or 1)}{match[2][0]}"
    try:
        is_cron = len(schedule.split()) == 5 and len(schedule) <= 100
        if schedule and not (is_cron and next_after(schedule, "UTC", timezone.now())):
            raise Invalid.field("schedule", _HELP)
    except CronSimError as error:
        raise Invalid.field("schedule", f"{error}. {_HELP}") from None
    return schedule


def _clean_zone(typed: str) -> str:
    wanted = typed.strip().replace(" ", "_").lower() or "utc"
    if zone := next((name for name in _zones() if name.lower() == wanted), None):
        return zone
    raise Invalid.field("time_zone", 'Give a time zone by its name, such as "Europe/Berlin".')


@cache
def _zones() -> set[str]:
    return available_timezones()
