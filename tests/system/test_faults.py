"""A short fault run, and proof that each of its checks can fail."""

from copy import deepcopy

import pytest

from benchmarks.faults import checks
from benchmarks.faults.run import run
from benchmarks.faults.traffic import Payment
from benchmarks.faults.upstream import Event, Grant

ALIVE = Event(pid=0)


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    return run(folder, seed=1, kills=8, restarts=2, accounts=6, waits_for_leases=False)[0]


def test_nothing_is_lost_or_doubled(evidence):
    assert checks.failures(evidence) == {}
    assert len(evidence.killed_at) == 8
    assert evidence.paid and any(grants[0].rotations for grants in evidence.grants.values())


def payment(decision, status, *, told=None, times=0):
    def add(seen):
        seen.payments["extra"] = Payment(decision, "extra", told or status)
        seen.paid += [("extra", ALIVE)] * times
        if status:
            seen.calls["extra"] = {"id": "extra", "status": status, "approval_url": None}

    return add


def lost_grant(grace, *, killed):
    def add(seen):
        seen.grants["extra"] = [Grant(grace, rotation=ALIVE, is_revoked=True)]
        seen.killed_at |= {ALIVE.pid: ALIVE.at} if killed else {}

    return add


HARMS = [
    (checks.no_record_is_lost_or_stale, lambda seen: seen.records.popitem()),
    (checks.no_record_is_lost_or_stale, lambda seen: seen.items.popitem()),
    (checks.search_has_caught_up, lambda seen: seen.found.update(word=[])),
    (checks.no_write_ran_twice, payment("approve", "succeeded", times=2)),
    (checks.no_write_ran_unapproved, payment("deny", "succeeded", times=1)),
    (checks.no_acknowledged_call_or_decision_vanished, payment("leave", None, told="pending")),
    (checks.no_acknowledged_call_or_decision_vanished, payment("deny", "expired", told="denied")),
    (checks.each_status_agrees_with_the_ledger, payment("approve", "succeeded")),
    (checks.each_status_agrees_with_the_ledger, payment("approve", "failed", times=1)),
    (checks.only_a_kill_leaves_a_sent_write_unknown, payment("approve", "unknown", times=1)),
    (checks.no_run_or_call_is_stuck, payment("approve", "pending")),
    (checks.no_run_or_call_is_stuck, lambda seen: seen.active_runs.append(1)),
    (checks.no_token_is_lost_that_could_be_kept, lost_grant(30, killed=True)),
    (checks.no_token_is_lost_that_could_be_kept, lost_grant(0, killed=False)),
]


def test_each_harm_fails_its_check_and_no_other(evidence):
    assert {check for check, _ in HARMS} == set(checks.CHECKS)
    for check, harm in HARMS:
        harm(seen := deepcopy(evidence))
        assert list(checks.failures(seen)) == [check.__name__]
