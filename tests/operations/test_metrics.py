import subprocess

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from integrations.models import Connection, DataSet, Finding, Run
from integrations.sdk import Record
from integrations.services.calling import audit
from integrations.services.operations import metrics, tallies, worker
from tests.host import client_for
from tests.plugins import scripted_source
from tests.servers.processes import require

pytestmark = pytest.mark.database


def scrape(key):
    return client_for(key).get("http://testserver/metrics")


def samples(key):
    """By name and the labels' values, without the prefix."""
    return {
        " ".join([sample.name.removeprefix("tidegate_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(scrape(key).raise_for_status().text)
        for sample in family.samples
    }


@pytest.fixture
def busy(space, agent, register):
    register(source := scripted_source())
    source.listing = [Record(id="a"), Record(id="b")]
    space.sync(space.connect("scripted", "Synced"))
    space.connect("scripted", "Queued")
    space.verify(space.remote)
    agent.post("tools/remote_read/")
    agent.post("tools/remote_read/", json={"path": "missing"})
    agent.post("tools/remote_write/")
    Connection.objects.create(
        data_set=space.access.data_set, integration="gone", slug="gone", status="paused"
    )
    times = dict.fromkeys(["first_seen", "last_seen", "opened_at"], timezone.now())
    for status in Finding.Status.values:
        Finding.objects.create(
            connection_id=space.remote["id"],
            fingerprint=status,
            status=status,
            severity="critical",
            **times,
        )
    audit.flush()
    tallies.roll_up()
    worker.note_alive()
    for error in ("", "It is down."):
        space.access.data_set.channels.create(name="Ops", error=error)
    return space


def test_the_values(busy):
    synced_at = Run.objects.get(status="succeeded").finished_at.timestamp()
    expected = {
        "calls_total handbook succeeded": 1,
        "calls_total handbook failed": 1,
        "calls_total handbook denied": 0,
        "call_duration_seconds_count handbook": 2,
        "call_duration_seconds_bucket handbook 30.0": 2,
        "runs_total handbook succeeded": 1,
        "records_total handbook added": 2,
        "runs_active handbook queued": 1,
        "approvals_waiting handbook": 1,
        "findings_open handbook critical": 1,
        "connections handbook active": 3,
        "connections handbook unavailable": 1,
        "connections handbook paused": 0,
        "connection_tests handbook failed": 0,
        "failing_syncs handbook": 0,
        "failing_channels handbook": 1,
        "last_sync_success_timestamp_seconds handbook": synced_at,
        "oldest_sync_success_timestamp_seconds handbook": synced_at,
        "worker_heartbeat_timestamp_seconds": worker.seen_at().timestamp(),
    }
    found = samples(busy.key)
    assert {name: found[name] for name in expected} == expected


def test_a_failure_shows_and_leaves_the_last_success(busy, register, upstream):
    before = samples(busy.key)
    del upstream.routes["/status"]
    busy.verify(busy.remote)
    synced = Connection.objects.get(name="Synced")
    synced.entry.cls.listing = lambda self: 1 / 0
    assert busy.sync({"id": synced.pk})["status"] == "failed"
    tallies.roll_up()

    after, last = samples(busy.key), "last_sync_success_timestamp_seconds handbook"
    assert after["connection_tests handbook failed"] == 1
    assert after["failing_syncs handbook"] == after["runs_total handbook failed"] == 2
    assert after[last] == after[last.replace("last", "oldest")] == before[last]


def test_promtool_finds_no_fault(busy):
    command = [require("promtool"), "check", "metrics"]
    done = subprocess.run(command, input=scrape(busy.key).content, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_key_sees_what_its_person_sees(busy, agent):
    DataSet.objects.create(name="Payroll", slug="payroll")

    assert "payroll" in scrape(busy.key).text
    viewer = samples(busy.member("viewer").key)
    assert viewer == {name: n for name, n in samples(busy.key).items() if "payroll" not in name}
    assert list(samples(busy.member(None).key)) == ["worker_heartbeat_timestamp_seconds"]
    assert [scrape(key).status_code for key in (None, "wrong", agent.key)] == [401, 401, 403]


def test_more_data_sets_cost_no_more_queries(busy):
    def queries(caller=busy.access.caller):
        with CaptureQueriesContext(connection) as seen:
            metrics.exposition(caller)
        return len(seen)

    few = queries()
    DataSet.objects.bulk_create(DataSet(name=str(n), slug=str(n)) for n in range(20))
    assert queries() == few
