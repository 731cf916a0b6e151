from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from integrations.models import Connection, Run
from integrations.sdk import Checkpoint, IntegrationError, Record
from integrations.services.refusals import Invalid
from integrations.services.sync import runs, schedules
from integrations.services.sync.engine import work_through_queue
from tests.servers.scripted import Reply

pytestmark = pytest.mark.database


def minutes_to_next():
    due = Connection.objects.get().next_run_at
    return due and round((due - timezone.now()) / timedelta(minutes=1))


def run_when_due():
    Connection.objects.update(next_run_at=timezone.now())
    schedules.queue_due()
    schedules.queue_due()
    work_through_queue()
    return Run.objects.latest("pk")


@pytest.mark.parametrize(
    ("typed", "kept", "minutes"),
    [("15m", "15m", 15), (" Every 2 Hours ", "2h", 120), ("daily", "1d", 1440), ("", "", None)],
)
def test_a_schedule_as_people_type_it(space, source, typed, kept, minutes):
    assert space.edit(source, schedule=typed).json()["schedule"] == kept
    assert minutes_to_next() == minutes


def test_a_bad_schedule_changes_nothing(space, source):
    for typed in ("0m", "1M", "500ms", "15", "61 * * * *", "0 0 30 2 *", "* * * * * *", "9999w"):
        assert list(space.edit(source, schedule=typed).json()["errors"]) == ["schedule"], typed
    assert space.edit(source, schedule="5m", time_zone="Mars/Base").status_code == 400
    assert minutes_to_next() == 60
    assert (
        space.edit(source, time_zone="america/new york").json()["time_zone"] == "America/New_York"
    )


@given(st.text() | st.text("0123456789*/,-#l mhdw", max_size=16))
def test_any_text_is_refused_or_gives_a_future_time(typed):
    connection, now = Connection(), timezone.now()
    try:
        schedules.change(connection, schedule=typed)
    except Invalid:
        return
    assert not connection.schedule or schedules.next_run(connection) > now


def test_cron_follows_the_zone_across_a_clock_change():
    def after(day):
        moment = datetime(2027, 3, day, 12, tzinfo=UTC)
        return schedules.next_after("0 6 * * *", "Europe/Berlin", moment).hour

    assert (after(26), after(27)) == (5, 4)


def test_scheduled_runs_are_incremental_with_a_full_one_each_period(space, script, source):
    assert (run_when_due().full, Run.objects.count()) == (False, 2)

    Connection.objects.update(full_started_at=timezone.now() - timedelta(hours=25))
    assert [run_when_due().full for _ in "12"] == [True, False]

    space.edit(source, status="paused")
    run_when_due()
    assert Run.objects.count() == 4


def test_failures_retry_soon_then_back_off_and_history_is_pruned(script, source, monkeypatch):
    def fails(self):
        raise IntegrationError("transport", "Down.")

    monkeypatch.setattr(runs, "RUNS_KEPT", 5)
    script.listing = fails

    waits = [run_when_due() and minutes_to_next() for _ in range(13)]

    assert waits == [1, 2, 4, 8, 16, 60, 124, 188, 316, 572, 1084, 1500, 1500]
    assert Run.objects.count() == 5
    script.listing = []
    assert (run_when_due().status, minutes_to_next()) == ("succeeded", 60)


def test_wrong_credentials_are_not_retried_early(script, source):
    def refused(self):
        raise IntegrationError("auth", "Wrong password.")

    script.listing = refused

    assert (run_when_due().status, minutes_to_next()) == ("failed", 60)


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_checkpoints_and_reschedules(space, script, source, upstream, as_date):
    wait = format_datetime(timezone.now() + timedelta(hours=3), True) if as_date else "10800"
    upstream.routes["/"] = Reply(status=429, headers={"Retry-After": wait})

    def listing(self):
        if self.cursor is None:
            yield from (Record(1), Checkpoint("page 2"))
        self.http.get(upstream.url)
        yield Record(self.cursor)

    script.listing = listing
    run = space.sync(source, full=True)
    assert (run["status"], run["error_kind"], minutes_to_next()) == ("partial", "rate_limited", 180)
    assert len(upstream.seen) == 1
    space.edit(source, schedule="")
    assert minutes_to_next() == 180

    upstream.routes["/"] = {}
    assert run_when_due().status == "succeeded"
    assert set(space.records()) == {"1", "page 2"}


def test_a_dry_run_does_not_take_a_scheduled_runs_place(space, source):
    space.api.post(f"connections/{source['id']}/sync/", json={"dry_run": True})

    assert run_when_due().dry_run
    schedules.queue_due()
    assert Run.objects.latest("pk").is_scheduled
