"""One run: start, inflict the faults under traffic, let it settle, and gather the evidence."""

import random
import time
from collections import Counter

from tests.servers.scripted import scripted_server
from tests.system.steps import ok, signed_in

from . import chaos
from .checks import Evidence
from .cluster import PATIENCE_SECONDS, running_cluster
from .traffic import Traffic
from .upstream import Upstream

FIRST_ITEMS = 200
WORDS_SEARCHED = 100

ACTIVE_RUNS = "SELECT id FROM integrations_run WHERE status IN ('queued', 'running')"
SENDING = "SELECT id FROM integrations_call WHERE status = 'pending' AND started_at IS NOT NULL"
# Not asked of the API, where a search would do the workers' indexing itself.
UNINDEXED = (
    "SELECT data_set_id FROM integrations_search_progress "
    "JOIN integrations_feed USING (data_set_id) WHERE sequence <= head"
)
END_LEASES = (
    "UPDATE integrations_run SET lease_expires_at = now() WHERE status = 'running';"
    f"UPDATE integrations_call SET expires_at = now() WHERE id IN ({SENDING});"
    "UPDATE integrations_search_progress SET lease_expires_at = 0"
)


def run(folder, *, seed, kills, restarts, accounts, waits_for_leases=True):
    """Gives the evidence, and counts of what happened."""
    chance = random.Random(seed)
    with (
        scripted_server() as server,
        running_cluster(folder) as cluster,
        signed_in(cluster.webs[0]) as browser,
    ):
        upstream = Upstream(server, accounts)
        for account in upstream.accounts * FIRST_ITEMS:
            account.change(chance)
        traffic = Traffic(cluster, upstream, browser, seed)
        traffic.press_connect()
        with traffic.flowing():
            faults = chaos.plan(kills, restarts, chance)
            counts = Counter(chaos.inflict(fault, cluster, upstream, chance) for fault in faults)
            cluster.wait_for(len(cluster.hosts))
        if not waits_for_leases:
            cluster.query(END_LEASES)
        pings = _settle(cluster, traffic)
        runs = Counter(
            f"runs {run['status']} {run['error_kind']}".strip() for run in traffic.listed("runs/")
        )
        return _gather(cluster, upstream, traffic, pings, chance), counts + runs + traffic.counts


def _settle(cluster, traffic):
    """Ends with one sync of the changes alone, which cannot mend what an earlier one lost."""
    for name in traffic.connections:
        traffic.ping(name)  # Brings to light a token that the last kill cost.
    traffic.press_connect()
    _wait_for_none(cluster, ACTIVE_RUNS, SENDING)
    pings = {name: traffic.ping(name) for name in traffic.connections}
    for name in traffic.connections:
        traffic.sync(name)
    _wait_for_none(cluster, ACTIVE_RUNS, UNINDEXED)
    return pings


def _wait_for_none(cluster, *queries):
    """What is left when the time is up is for the checks to report."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while any(map(cluster.query, queries)) and time.monotonic() < deadline:
        time.sleep(0.5)


def _gather(cluster, upstream, traffic, pings, chance):
    def search(word):
        found = ok(traffic.ask("GET", "records/", params={"q": word}))["results"]
        return [record["text"] for record in found]

    accounts = upstream.accounts
    names = {id: name for name, id in traffic.connections.items()}
    items = {(each.name, id): text for each in accounts for id, text in each.items.items()}
    records = traffic.listed("records/")
    return Evidence(
        items=items,
        paid=[payment for account in accounts for payment in account.payments],
        grants={account.name: account.grants for account in accounts},
        payments=traffic.payments,
        killed_at=cluster.killed_at,
        records={(names[r["connection"]], r["external_id"]): r["text"] for r in records},
        calls={call["id"]: call for call in traffic.listed("calls/", writes=True)},
        active_runs=cluster.query(ACTIVE_RUNS),
        pings=pings,
        unindexed=cluster.query(UNINDEXED),
        found={word: search(word) for word in chance.sample(list(items.values()), WORDS_SEARCHED)},
    )
