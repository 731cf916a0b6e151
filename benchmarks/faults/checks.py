"""Comparing what Tidegate holds and said with the other system's ledger."""

from collections import Counter
from dataclasses import dataclass

# A process may hold a reply this long before storing it, if the database is away.
HOLDING_SECONDS = 15


@dataclass
class Evidence:
    # From the other system.
    items: dict  # text by account and id
    paid: list  # reference and event
    grants: dict  # by account, oldest first
    # From the clients, and from whoever did the killing.
    payments: dict  # by reference
    killed_at: dict  # by process id
    # From Tidegate, once it had time to settle.
    records: dict  # as `items`
    calls: dict  # by id
    active_runs: list
    pings: dict  # status by account
    unindexed: list  # data sets
    found: dict  # texts by the word searched for

    def was_cut_off(self, event):
        return self.killed_at.get(event.pid, float("inf")) - event.at < HOLDING_SECONDS

    def was_lost_in_flight(self, grant):
        """The provider allows no second try, and the process died before it used the reply."""
        return not (grant.grace or grant.was_used) and self.was_cut_off(grant.rotation)

    def status_of(self, reference):
        return self.calls.get(self.payments[reference].call_id, {}).get("status")


def no_record_is_lost_or_stale(seen):
    return [
        key for key in seen.items | seen.records if seen.items.get(key) != seen.records.get(key)
    ]


def search_has_caught_up(seen):
    return seen.unindexed + [word for word, texts in seen.found.items() if texts != [word]]


def no_write_ran_twice(seen):
    return [ref for ref, times in Counter(ref for ref, _ in seen.paid).items() if times > 1]


def no_write_ran_unapproved(seen):
    allowed = {ref for ref, each in seen.payments.items() if each.decision in ("allow", "approve")}
    return [ref for ref, _ in seen.paid if ref not in allowed]


def no_acknowledged_call_or_decision_vanished(seen):
    def is_kept(payment, status):
        if payment.told == "pending" and payment.decision != "leave":
            return status is not None  # Its decision's answer may have been lost.
        return status == payment.told

    told = {ref: payment for ref, payment in seen.payments.items() if payment.told}
    return [ref for ref, payment in told.items() if not is_kept(payment, seen.status_of(ref))]


def each_status_agrees_with_the_ledger(seen):
    paid = dict(seen.paid)
    known = [ref for ref in seen.payments if seen.status_of(ref) != "unknown"]
    return [ref for ref in known if (seen.status_of(ref) == "succeeded") != (ref in paid)]


def only_a_kill_leaves_a_sent_write_unknown(seen):
    sent = [(ref, event) for ref, event in seen.paid if ref in seen.payments]
    unknown = [(ref, event) for ref, event in sent if seen.status_of(ref) == "unknown"]
    return [ref for ref, event in unknown if not seen.was_cut_off(event)]


def no_run_or_call_is_stuck(seen):
    pending = [call for call in seen.calls.values() if call["status"] == "pending"]
    return seen.active_runs + [call["id"] for call in pending if not call["approval_url"]]


def no_token_is_lost_that_could_be_kept(seen):
    ended = [(name, g) for name, grants in seen.grants.items() for g in grants if g.is_revoked]
    lost = [name for name, grant in ended if not seen.was_lost_in_flight(grant)]
    return lost + [name for name, status in seen.pings.items() if status != "succeeded"]


CHECKS = [
    no_record_is_lost_or_stale,
    search_has_caught_up,
    no_write_ran_twice,
    no_write_ran_unapproved,
    no_acknowledged_call_or_decision_vanished,
    each_status_agrees_with_the_ledger,
    only_a_kill_leaves_a_sent_write_unknown,
    no_run_or_call_is_stuck,
    no_token_is_lost_that_could_be_kept,
]


def failures(seen):
    """What each failing check found, by its name."""
    return {check.__name__: found for check in CHECKS if (found := check(seen))}
