"""How the index follows the records."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection

from integrations import models, tasks
from integrations.sdk import Checkpoint, Record
from integrations.services import access
from integrations.services.connecting import connections
from integrations.services.operations import broker
from integrations.services.search import backlog, finder, indexer, progress
from integrations.services.sync import engine, runs
from integrations.services.sync.lease import Lease
from integrations.services.team import data_sets

pytestmark = pytest.mark.database


@pytest.fixture
def source(space, script):
    script.listing = pages(10)
    space.sync(made := space.connect("scripted"))
    return made


@pytest.fixture
def woken(monkeypatch):
    monkeypatch.setattr(broker, "wake", (names := []).append)
    return names


@pytest.fixture
def sync_only(space, script, source):
    """Store a listing and leave the index behind."""

    def sync(listing):
        script.listing = listing
        runs.request(space.access, models.Connection.objects.get(pk=source["id"]))
        engine.execute(Lease.take_next(), waits_for_index=False)

    return sync


def pages(count, word="tide"):
    return [Record(n, f"Page {n}", word) for n in range(count)]


def search(space, query, **parameters):
    return space.api.get("records/", params={"q": query, "limit": 1000, **parameters}).json()


def rows():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT (SELECT COUNT(*) FROM integrations_search_entry), "
            "(SELECT COUNT(*) FROM integrations_search_progress)"
        )
        return cursor.fetchone()


def test_edits_deletions_and_restores_are_followed(space, script, source, woken):
    script.listing = [Record(0, "Page 0", "moon"), *pages(9)[1:]]
    run = space.sync(source)
    assert set(space.records(q="moon")) == {"0"}
    assert set(space.records(q="tide")) == set("12345678")
    assert rows() == (9, 1)

    woken.clear()
    space.api.post(f"runs/{run['id']}/restore/")
    assert woken == [indexer.INDEX_TASK]
    woken.clear()  # As if the message were lost.
    tasks.sweep()
    assert indexer.INDEX_TASK in woken
    tasks.index()
    assert rows() == (10, 1)
    assert set(space.records(q="page 9")) == {"9"}


def test_a_search_catches_up_with_a_few_changes_itself(space, sync_only):
    sync_only(pages(20, "moon"))

    found = search(space, "moon")

    assert (len(found["results"]), found["catching_up"]) == (20, False)


def test_a_long_backlog_is_reported_and_left_to_the_worker(space, sync_only):
    sync_only(pages(finder.FEW_CHANGES + 1, "moon"))
    assert search(space, "moon") == {"results": [], "next": None, "catching_up": True}

    tasks.index()

    found = search(space, "moon")
    assert (len(found["results"]), found["catching_up"]) == (finder.FEW_CHANGES + 1, False)


def test_deleted_records_leave_no_gaps_while_the_index_lags(space, sync_only, monkeypatch):
    monkeypatch.setattr(finder, "FEW_CHANGES", 0)
    sync_only(pages(10)[4:])

    found = search(space, "tide", limit=6)

    assert rows() == (10, 1)
    assert [record["external_id"] for record in found["results"]] == list("456789")
    assert (found["next"], found["catching_up"]) == (None, False)


def test_a_run_outside_a_worker_ends_searchable(space, script, source):
    script.listing = pages(2500)
    runs.request(space.access, models.Connection.objects.get())

    engine.execute(Lease.take_next())

    assert rows() == (2500, 1)


def test_a_long_run_wakes_the_indexer_as_it_commits(sync_only, woken, monkeypatch):
    monkeypatch.setattr(engine, "WAKE_INDEXER_SECONDS", 0)
    seen = []

    def listing():
        for record in pages(10, "moon"):
            yield from (record, Checkpoint(record.id))
        seen.extend(woken)

    sync_only(listing())

    assert indexer.INDEX_TASK in seen


def test_a_crashed_indexer_is_taken_over_where_it_stopped(space, sync_only, monkeypatch):
    monkeypatch.setattr(backlog, "BATCH_SIZE", 10)
    sync_only(pages(40, "moon"))
    data_set = space.access.data_set.pk
    assert indexer.take_turn(data_set, seconds=0)
    dead, position = progress.Lease.take(data_set), progress.lag(data_set)[0]
    assert not indexer.take_turn(data_set)
    assert progress.lag(data_set)[0] == position

    with connection.cursor() as cursor:
        cursor.execute("UPDATE integrations_search_progress SET lease_expires_at = 1")
    assert indexer.take_turn(data_set, seconds=0)

    assert rows() == (20, 1)
    assert not dead.advance((0, 0))
    assert len(space.records(q="moon")) == 40


def test_a_failed_batch_is_done_again(space, sync_only, monkeypatch):
    sync_only(pages(20, "moon"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(indexer.index(), "write", lambda entries: 1 / 0)
        tasks.index()

    tasks.index()

    assert rows() == (20, 1)


def test_indexers_that_start_together_write_each_record_once(space, sync_only, monkeypatch):
    monkeypatch.setattr(backlog, "BATCH_SIZE", 20)
    sync_only(pages(300, "moon"))
    data_set, write, written = space.access.data_set.pk, indexer.index().write, []
    monkeypatch.setattr(indexer.index(), "write", lambda new: (written.extend(new), write(new)))

    def work(_):
        indexer.catch_up(data_set)
        connection.close()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))

    assert len(written) == len(space.records(q="moon")) == 300


def test_deleting_a_connection_or_a_data_set_empties_its_index(space, source):
    caller = space.access.caller
    other = access.enter(caller, data_sets.create(caller, "Other").slug)
    connections.create(other, "scripted", {})
    space.sync(space.connect("scripted", "Copy"))
    assert rows() == (30, 2)
    assert len(search(space, "tide")["results"]) == 20

    space.api.delete(f"connections/{source['id']}/")
    assert rows() == (20, 2)
    assert len(search(space, "tide")["results"]) == 10

    data_sets.delete(space.access)
    assert rows() == (10, 1)
    assert len(finder.search(other, "tide", limit=50).hits) == 10


def test_flushing_the_database_empties_the_index(source):
    assert rows() == (10, 1)

    call_command("flush", interactive=False)

    assert rows() == (0, 0)
