"""Whatever happens, a clean full run leaves the upstream's content, and nothing else deletes."""

from contextlib import suppress
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from integrations import models
from integrations.sdk import Checkpoint, Deleted, Incomplete, IntegrationError, Record, Skipped
from integrations.services.connecting import connections
from integrations.services.sync import change_feed, deletions, engine, runs
from integrations.services.sync.lease import Lease
from tests.plugins import scripted_source

pytestmark = pytest.mark.database

FAULTS = [None, "error", "gap", "skip", "crash", "cancel", "takeover", "edit"]
ids = st.sampled_from("abcdefgh")
steps = st.one_of(
    st.tuples(st.just("put"), ids, st.integers(0, 2)),
    st.tuples(st.just("remove"), ids, st.booleans()),
    st.tuples(st.just("run"), st.sampled_from(FAULTS), st.integers(0, 5), st.booleans()),
    st.tuples(st.just("confirm")),
)


class Crash(BaseException):
    """The worker dies here, and nothing after it happens."""


class World:
    def __init__(self, access, script):
        self.access = access
        self.items, self.log = dict.fromkeys("abcd", "first"), []
        self.fault, self.fault_at = None, 0
        # The ids whose deletion has been announced, or proved by a whole listing.
        self.proved = set()
        self.copy, self.cursor = {}, ""
        script.listing = lambda integration: self.fetch(integration.cursor)
        self.source = connections.create(access, "scripted", {})

    def put(self, id, version):
        self.items[id] = f"version {version}"
        self.log.append(id)

    def remove(self, id, is_announced):
        self.items.pop(id, None)
        self.log += [id] if is_announced else []

    def fetch(self, cursor):
        fault, self.fault = self.fault, None
        since, after = (len(self.log), "") if cursor is None else cursor
        wanted = {id for id in self.items if after is not None and id > after}
        wanted |= set(self.log[since:])
        end, is_whole = len(self.log), cursor is None
        for count, id in enumerate(sorted(wanted)):
            if count == self.fault_at and fault:
                if fault in ("gap", "skip"):
                    is_whole = is_whole and fault == "skip"
                    yield Incomplete("Shifted") if fault == "gap" else Skipped(id, "500")
                    continue
                is_whole = is_whole and fault == "edit"
                self.strike(fault)
            if id in self.items:
                yield Record(id, self.items[id])
            else:
                self.proved.add(id)
                yield Deleted(id)
            if after is not None and count % 2:
                yield Checkpoint([since, id])
        yield Checkpoint([end, None])
        if is_whole:
            self.proved |= set("abcdefgh") - wanted

    def strike(self, fault):
        if fault == "error":
            raise IntegrationError("http", "500")
        if fault == "edit":
            self.put("a", 9)
        elif fault == "cancel":
            runs.cancel(self.access, self.source.runs.latest("pk"))
        else:
            self.expire_lease()
            if fault == "crash":
                raise Crash
            engine.work_through_queue()

    def expire_lease(self):
        self.source.runs.update(lease_expires_at=timezone.now() - timedelta(seconds=1))
        runs.recover()

    def run(self, fault, fault_at, full):
        self.fault, self.fault_at = fault, fault_at
        for _ in range(2):  # Each message arrives twice.
            runs.request(self.access, self.source, full=full)
        with suppress(Crash):
            engine.execute(Lease.take_next())
        engine.work_through_queue()
        assert not self.source.runs.filter(status__in=models.Run.ACTIVE).exists()

    def confirm(self):
        for run in self.source.runs.filter(held__gt=0):
            deletions.confirm(self.access, run)

    def stored(self):
        return dict(self.source.records.filter(deleted_at=None).values_list("external_id", "title"))

    def follow(self):
        page = change_feed.follow(self.access, self.cursor, 10_000)
        for change in page.changes:
            if change.connection_id == self.source.pk:
                self.copy[change.external_id] = change.record and change.record.title
        self.cursor = page.cursor
        return {id: title for id, title in self.copy.items() if title}


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(history=st.lists(steps, min_size=4, max_size=25))
def test_any_history_ends_with_exactly_the_upstreams_content(space, register, history):
    if "scripted" not in register().integrations:
        register(scripted_source())
    world = World(space.access, register().integrations["scripted"].cls)

    for name, *arguments in [("run", None, 0, True), *history]:
        before = world.stored()
        getattr(world, name)(*arguments)
        assert before.keys() - world.stored().keys() <= world.proved
        assert world.follow() == world.stored()
        # A proof is spent once it has been acted on or contradicted.
        world.proved &= {r.external_id for r in world.source.records.filter(missing__gt=0)}

    world.run(None, 0, full=True)
    world.confirm()
    assert world.stored() == world.follow() == world.items
