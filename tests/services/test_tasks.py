"""The worker's tasks, and what they do when something else is wrong."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from integrations import tasks
from integrations.models import Run
from integrations.sdk import Checkpoint, Record
from integrations.services.operations import worker
from integrations.services.sync import schedules
from project.celery import app
from tests.plugins import scripted_source

pytestmark = pytest.mark.database


@pytest.fixture
def source(space, register):
    register(source := scripted_source())
    space.connect("scripted")
    return source


def end_leases():
    Run.objects.update(lease_expires_at=timezone.now() - timedelta(seconds=1))


def test_a_failing_step_of_the_sweep_spares_the_others(source, monkeypatch, caplog):
    monkeypatch.setattr(schedules, "queue_due", lambda: connection.cursor().execute("not SQL"))
    Run.objects.update(status="running")
    end_leases()
    tasks.sweep()
    assert "A step of the sweep failed" in caplog.text
    assert Run.objects.get().status == "queued"
    assert worker.is_alive()


def test_a_worker_without_the_key_leaves_runs_to_others(source, settings, caplog):
    settings.ENCRYPTION_KEYS = ["not the key that the other hosts have"]
    tasks.sync()
    assert Run.objects.get().status == "queued"
    assert "TIDEGATE_ENCRYPTION_KEYS" in caplog.text

    settings.ENCRYPTION_KEYS = []
    tasks.sync()
    assert Run.objects.get().status == "succeeded"


def test_a_run_that_loses_the_database_resumes(space, source):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has no server to lose.")

    def listing(self):
        if self.cursor is None:
            yield from (Record("first"), Checkpoint("half"))
            connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")
        yield Record("second")

    source.listing = listing
    tasks.sync()
    assert Run.objects.get().status == "running"
    end_leases()
    tasks.sweep()
    tasks.sync()
    assert list(Run.objects.values_list("status", "added")) == [("succeeded", 2)]
    assert space.records().keys() == {"first", "second"}


def test_each_scheduled_task_exists_and_its_messages_expire():
    app.loader.import_default_modules()
    for entry in app.conf.beat_schedule.values():
        assert entry["task"] in app.tasks
        assert entry["options"]["expires"] > entry["schedule"]
