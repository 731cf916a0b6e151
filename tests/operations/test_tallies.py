from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from integrations.models import Call, DataSet, Tally
from integrations.models.tallies import Uncounted
from integrations.sdk import Record
from integrations.services.calling import audit, calls
from integrations.services.operations import activity, tallies
from tests.plugins import scripted_source

pytestmark = pytest.mark.database


def totals(kind="calls"):
    rows = Tally.objects.filter(hour=Tally.ALL_TIME, kind=kind)
    return dict(rows.values_list("label", "amount"))


def entry(space, status="succeeded", **values):
    call = calls.new(space.access, None, "read", Call.Via.REST)
    vars(call).update(status=status, writes=False, arguments={}, **values)
    return call


def later(monkeypatch, **time):
    moment = timezone.now() + timedelta(**time)
    monkeypatch.setattr(timezone, "now", lambda: moment)


def test_each_way_that_a_call_ends_is_counted_once(space, agent, monkeypatch):
    agent.post("tools/remote_read/")
    agent.post("tools/remote_read/", json={"path": "missing"})
    approved, denied, _ = (agent.post("tools/remote_write/").json() for _ in range(3))
    audit.flush()
    tallies.roll_up()
    assert totals() == {"succeeded": 1, "failed": 1}

    space.decide(approved, "approve")
    space.decide(denied, "deny")
    later(monkeypatch, days=2)
    calls.settle_overdue(Call.objects.all())
    tallies.roll_up()
    tallies.roll_up()

    assert totals() == {"succeeded": 2, "failed": 1, "denied": 1, "expired": 1}
    assert sum(totals("durations").values()) == 3
    assert not Uncounted.objects.exists()


def test_pruning_neither_lowers_a_total_nor_loses_a_call(space, agent, monkeypatch):
    agent.post("tools/remote_read/")
    space.decide(agent.post("tools/remote_write/").json(), "deny")
    audit.flush()
    later(monkeypatch, days=100)

    audit.prune()
    tallies.roll_up()
    audit.prune()

    assert not Call.objects.exists()
    assert totals() == {"succeeded": 1, "denied": 1}
    assert not Tally.objects.exclude(hour=Tally.ALL_TIME).exists()


@pytest.mark.parametrize("was_committed", [True, False])
def test_a_batch_that_is_sent_again_counts_once(space, monkeypatch, was_committed):
    insert = audit._insert

    def lose_the_reply(batch):
        if was_committed:
            insert(batch)
        raise OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(audit, "_insert", lose_the_reply)
        audit._pending.extend([entry(space), entry(space)])
        with pytest.raises(OperationalError):
            audit.flush()
        audit._pending.append(entry(space))
    audit.flush()

    assert totals() == {"succeeded": 3}
    assert Call.objects.count() == 3


def test_a_roll_up_that_dies_before_its_commit_leaves_nothing(space):
    entry(space).save()

    def die_at_the_end(execute, sql, *rest):
        if sql.startswith("DELETE"):
            raise OperationalError
        return execute(sql, *rest)

    with connection.execute_wrapper(die_at_the_end), pytest.raises(OperationalError):
        tallies.roll_up()
    assert totals() == {}
    tallies.roll_up()
    assert totals() == {"succeeded": 1}


def test_many_at_once(space, monkeypatch):
    monkeypatch.setattr(tallies, "BATCH", 5)
    for _ in range(100):
        entry(space, "denied").save()
    batches = [[entry(space), entry(space, "failed")] for _ in range(6)]

    def work(batch):
        audit._insert(batch)
        tallies.roll_up()
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, batches))

    assert totals() == {"denied": 100, "succeeded": 6, "failed": 6}


def test_runs_are_counted_but_not_dry_ones(space, register):
    register(source := scripted_source())
    source.listing = [Record(id="a"), Record(id="b")]
    archive = space.connect("scripted")
    tallies.roll_up()
    assert totals("runs") == {}

    space.sync(archive)
    source.listing = [Record(id="c")]
    assert space.sync(archive, dry_run=True)["added"] == 1
    tallies.roll_up()
    space.api.delete(f"connections/{archive['id']}/")

    assert (totals("runs"), totals("records")) == ({"succeeded": 1}, {"added": 2})


def test_activity_has_every_period_and_only_what_may_be_seen(
    space, monkeypatch, django_assert_num_queries
):
    noon = timezone.now().replace(hour=12, minute=0, second=0, microsecond=0)
    monkeypatch.setattr(timezone, "now", lambda: noon + timedelta(minutes=30))
    ends = [("succeeded", 0), ("failed", 0), ("denied", 2), ("unknown", 13), ("failed", 48)]
    tallies.add_calls(entry(space, s, created_at=noon - timedelta(hours=h)) for s, h in ends)
    caller, pk = space.access.caller, space.access.data_set.pk
    quiet = DataSet.objects.create(name="Quiet", slug="quiet").pk
    for label in ("added", "skipped"):
        Tally.objects.create(
            data_set_id=pk, hour=tallies.hour_of(noon), kind="records", label=label, amount=7
        )

    with django_assert_num_queries(1):
        hours = activity.by_data_set(caller, [pk, quiet], periods=3)
    days = activity.by_data_set(caller, [pk], hours_each=activity.DAY, periods=2)[pk]

    assert [period.calls for period in hours[pk]] == [1, 0, 2]
    assert [period.calls for period in hours[quiet]] == [0, 0, 0]
    assert hours[pk][-1] == activity.Period(noon, calls=2, errors=1, records=7)
    assert [(day.calls, day.errors) for day in days] == [(1, 1), (3, 1)]
    assert days[-1].starts_at == noon.replace(hour=0)
    outsider = type(caller)(user=space.member(None).user)
    assert activity.by_data_set(outsider, [pk], periods=1) == {pk: [activity.Period(noon)]}
