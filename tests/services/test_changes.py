"""The change feed, and what becomes of deleted records."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django import db
from django.utils import timezone

from integrations import models
from integrations.sdk import Checkpoint, Record
from integrations.services.sync import deletions
from integrations.services.sync.engine import work_through_queue

pytestmark = pytest.mark.database


class Follower:
    """A consumer that knows nothing but the feed."""

    def __init__(self, client, limit=3):
        self.client, self.limit, self.cursor, self.copy = client, limit, "", {}

    def catch_up(self):
        while True:
            query = {"cursor": self.cursor, "limit": self.limit}
            page = self.client.get("changes/", params=query).json()
            for change in page["results"]:
                if change["action"] == "deleted":
                    self.copy.pop(change["id"], None)
                else:
                    self.copy[change["id"]] = change["record"]["title"]
            self.cursor = page["cursor"]
            if not page["next"]:
                return sorted(self.copy.values())


def titled(letters):
    return [Record(letter.lower(), letter) for letter in letters]


@pytest.fixture
def script(script):
    script.listing = titled("abcde")
    return script


def test_a_follower_sees_additions_changes_deletions_and_restores(space, script, source):
    follower = Follower(space.agent())
    assert follower.catch_up() == list("abcde")

    script.listing = titled("Abcf")
    run = space.sync(source)
    assert follower.catch_up() == list("Abcf")
    space.sync(source)
    assert space.api.get("changes/", params={"cursor": follower.cursor}).json()["results"] == []

    gone = space.api.get("records/deleted/").json()["results"]
    assert space.api.post(f"records/{gone[0]['id']}/restore/").json()["title"] == "e"
    assert space.member("viewer").api.post(f"runs/{run['id']}/restore/").status_code == 403
    assert space.api.post(f"runs/{run['id']}/restore/").json() == {"restored": 1}
    assert follower.catch_up() == list("Abcdef")


def test_a_deletion_is_restorable_for_thirty_days_and_in_the_feed_for_ever(space, script, source):
    follower = Follower(space.api)
    follower.catch_up()
    script.listing = titled("abcd")
    space.sync(source)

    for days, kept in [(29, 5), (31, 4)]:
        models.Record.objects.filter(title="e").update(deleted_at=timezone.now() - timedelta(days))
        deletions.purge_old()
        assert models.Record.objects.count() == kept
    assert follower.catch_up() == list("abcd")


def test_an_agent_follows_its_grants_and_learns_when_their_connection_goes(space, script, source):
    agent = space.agent(access=None)
    space.grant(agent, connection=source["id"])
    script.listing = titled("xyz")
    other = space.connect("scripted")
    work_through_queue()
    follower = Follower(agent)
    assert follower.catch_up() == list("abcde")

    for connection in (source, other):
        space.api.delete(f"connections/{connection['id']}/")

    assert follower.catch_up() == []
    assert {each["external_id"] for each in agent.get("changes/").json()["results"]} == {""}


def test_a_cursor_from_elsewhere_is_refused(space, source):
    for cursor in ("soon", "999-0", "9" * 40 + "-0"):
        assert list(space.api.get(f"changes/?cursor={cursor}").json()["errors"]) == ["cursor"]


def test_a_follower_misses_nothing_during_concurrent_runs(space, script):
    together = threading.Barrier(3, timeout=30)

    def listing(self):
        together.wait()
        for number in range(40):
            yield from (Record(number, f"{id(self)} {number}"), Checkpoint(number))

    def work():
        work_through_queue()
        db.connection.close()

    script.listing, follower = listing, Follower(space.api, limit=7)
    for _ in range(3):
        space.connect("scripted")
    with ThreadPoolExecutor() as threads:
        workers = [threads.submit(work) for _ in range(3)]
        while not all(worker.done() for worker in workers):
            follower.catch_up()

    assert len(follower.catch_up()) == 120
