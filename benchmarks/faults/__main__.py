"""python -m benchmarks.faults [--seed N] [--kills N] [--restarts N] [--logs FOLDER]"""

import signal
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

from . import chaos, checks
from .run import run


def main():
    parser = ArgumentParser("python -m benchmarks.faults")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--restarts", type=int, default=9)
    parser.add_argument("--logs", type=Path, help="A new folder in which to keep the logs.")
    given, started = parser.parse_args(), time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the hosts are stopped.
    with tempfile.TemporaryDirectory(prefix="tidegate-faults-") as scratch:
        folder = (given.logs or Path(scratch)).absolute()
        folder.mkdir(exist_ok=True)
        seen, counts = run(
            folder, seed=given.seed, kills=given.kills, restarts=given.restarts, accounts=12
        )
    print(f"Seed {given.seed}, {time.monotonic() - started:.0f} s")
    describe(seen, counts)
    failures = checks.failures(seen)
    for name in [check.__name__ for check in checks.CHECKS]:
        found = failures.get(name)
        verdict, detail = ("FAILED", f": {len(found)}, as {found[:3]}") if found else ("ok", "")
        print(f"{verdict:7}{name.replace('_', ' ')}{detail}")
    sys.exit(bool(failures))


def describe(seen, counts):
    def some(names):
        return ", ".join(f"{counts[name]} {name}" for name in names)

    def outcome(call):
        if call["status"] == "unknown":
            return f"unknown and {'sent' if call['arguments']['reference'] in paid else 'not sent'}"
        return f"failed {call['error']['kind']}" if call["status"] == "failed" else call["status"]

    paid = dict(seen.paid)
    outcomes = Counter(map(outcome, seen.calls.values()))
    counts += outcomes
    print(f"Kills: {len(seen.killed_at)} ({some(chaos.KILLS)})")
    print(f"Servers: {some(chaos.RESTARTS)}")
    print(f"Records: {len(seen.records)} of {len(seen.items)}")
    print(f"Syncs: {some(sorted(name for name in counts if name.startswith('runs ')))}")
    print(f"Clients: {some(['reads', 'repeated requests'])}")
    print(f"Writes: {len(seen.paid)} in the ledger; {some(sorted(outcomes))}")
    every = [grant for grants in seen.grants.values() for grant in grants]
    for label, has_grace in (("with", True), ("without", False)):
        grants = [grant for grant in every if bool(grant.grace) == has_grace]
        print(
            f"Tokens {label} grace: {sum(grant.rotations for grant in grants)} rotations, "
            f"{sum(grant.repeats for grant in grants)} recovered by asking again, "
            f"{sum(grant.is_revoked for grant in grants)} lost, needing Reconnect"
        )


main()
