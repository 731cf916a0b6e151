"""Times a sync from a loopback JSON API through `tidegate serve`, beside dlt.

Run it on Linux, with the development tools and PostgreSQL installed. Both sides use one cluster,
with fsync off. It exits with 1 if a result is wrong; a missed target is only reported.
"""

import argparse
import os
import re
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path

import psycopg

from tests.servers.postgres import postgres_cluster
from tests.servers.processes import answers, free_port, running, wait_until
from tests.servers.tidegate import running_tidegate
from tests.system.steps import children_of, ok, signed_in, worker_is_alive

from . import servers
from .items_api import item, marker

# Both use its CSV loader. By default it gzips its intermediate files, which is much of its time.
DLT_SETUPS = {"dlt": {}, "dlt without gzip": {"DATA_WRITER__DISABLE_COMPRESSION": "true"}}
SEARCHED = 20
PROBE_SECONDS = 8


def options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--sqlite", action="store_true", help="For Tidegate. dlt keeps PostgreSQL.")
    parser.add_argument(
        "--dlt",
        action=argparse.BooleanOptionalAction,
        help="Default: only up to 200,000 records, beyond which it takes many minutes.",
    )
    parser.add_argument(
        "--search-wait",
        type=int,
        default=150,
        metavar="SECONDS",
        help="How long after the start to stop waiting for the index. Default: 150.",
    )
    given = parser.parse_args()
    if given.records < 1:
        parser.error("--records must be 1 or more.")
    given.dlt = given.records <= 200_000 if given.dlt is None else given.dlt
    return given


def say(label, value):
    print(f"{label:<34}{value}", flush=True)


def against(target, is_met):
    return f"(target: {target}, {'met' if is_met else 'MISSED'})"


@contextmanager
def items_api(folder, records):
    folder.mkdir()
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, servers.HERE / "items_api.py", port, records, folder]
    with running(command, folder / "log", lambda: answers(f"{url}/items")):
        yield url


def check_rows(rows, records):
    """Each of (id, title, text, url, updated_at) is what the API served, and none is missing."""
    seen = bytearray(records)
    for id, title, text, url, updated_at in rows:
        number = int(id.removeprefix("item-"))
        if isinstance(updated_at, str):  # SQLite
            updated_at = datetime.fromisoformat(f"{updated_at}Z")
        served = item(number)
        assert (title, text, url) == (served["title"], served["text"], served["url"]), id
        assert updated_at == datetime.fromisoformat(served["updated_at"]), id
        seen[number] += 1
    assert seen.count(1) == records, f"{seen.count(1)} of {records} records are stored once"


def select(database, query):
    if isinstance(database, Path):
        with closing(sqlite3.connect(database)) as connection:
            yield from connection.execute(query)
    else:
        with psycopg.connect(database) as connection, connection.cursor("rows") as cursor:
            cursor.itersize = 5000
            yield from cursor.execute(query)


def time_dlt(setup, api, postgres, folder, records):
    """Seconds for the first load and for an unchanged one."""
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE beside")
    database = postgres.url.replace("postgres:", "postgresql:").rpartition("/")[0] + "/beside"
    script = servers.HERE / "peers" / "dlt_load.py"
    command = [servers.peer_program("dlt"), script, api, database, folder]
    env = os.environ | setup | {"RUNTIME__DLTHUB_TELEMETRY": "false"}
    env |= {"DLT_DATA_DIR": str(folder), "no_proxy": "*"}
    seconds = [
        float(subprocess.check_output(command, env=env, cwd=folder.parent)) for _ in range(2)
    ]
    columns = "id, title, text, url, updated_at"
    check_rows(select(database, f"SELECT {columns} FROM dlt.items"), records)
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute("DROP DATABASE beside")  # Or its vacuum would slow what is timed next.
        connection.execute("CHECKPOINT")
    return seconds


class Source:
    """A JSON API connection in a data set of its own. Making it starts its first run."""

    def __init__(self, client, api, name):
        self.client = client
        self.home = f"data-sets/{ok(client.post('data-sets/', json={'name': name}))['slug']}"
        config = {"url": f"{api}/items", "items_path": "items", "paging": "cursor"}
        config |= {"next_path": "next", "paging_parameter": "after"}
        created = self.post("connections/", integration="json_api", config=config, schedule="")
        self.id, self.run_id = created["id"], created["last_run"]["id"]

    def get(self, path, **query):
        return ok(self.client.get(f"{self.home}/{path}", params=query))

    def post(self, path, **body):
        return ok(self.client.post(f"{self.home}/{path}", json=body))

    def run(self):
        return self.get(f"runs/{self.run_id}/")

    def sync_again(self):
        self.run_id = self.post(f"connections/{self.id}/sync/")["id"]

    def finish(self, **expected):
        """Gives when the run was asked for, and its seconds from then, queueing included."""
        while not (run := self.run())["finished_at"]:
            time.sleep(0.5)  # Seldom, because answering takes CPU from the sync.
        counts = dict.fromkeys(["added", "changed", "unchanged", "deleted", "skipped"], 0)
        assert run == run | counts | expected | {"status": "succeeded"}, run
        start, end = (datetime.fromisoformat(run[key]) for key in ("created_at", "finished_at"))
        return start.timestamp(), (end - start).total_seconds()

    def searchable_at(self, records, deadline):
        """When the index says that it has caught up, which a spread of searches then proves."""
        while self.get("records/", q=marker(records - 1))["catching_up"]:
            if time.time() > deadline:
                return None
            time.sleep(0.5)
        caught_up = time.time()
        for number in range(records - 1, -1, -max(1, records // SEARCHED)):
            found = self.get("records/", q=marker(number))["results"]
            assert [record["external_id"] for record in found] == [f"item-{number}"], found
        return caught_up


class Worker:
    def __init__(self, tidegate):
        wait_until(lambda: worker_is_alive(tidegate), 60, "the worker")
        [pid] = children_of(tidegate.process)
        self.proc = Path(f"/proc/{pid}")

    def peak_megabytes(self):
        return int(re.search(r"VmHWM:\s*(\d+)", (self.proc / "status").read_text())[1]) / 1024

    def cpu_seconds(self):
        fields = (self.proc / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def report_sync(label, seconds, cpu, rivals, target):
    say(label, f"{seconds:.2f} s, with {cpu:.2f} s of worker CPU")
    for name, theirs in rivals.items():
        ratio = theirs / seconds
        say("", f"{ratio:.1f} times as fast as {name} {against(target, ratio >= target)}")


def time_tidegate(source, worker, cpu, given, first, again):
    started, seconds = source.finish(added=given.records)
    report_sync("First sync", seconds, worker.cpu_seconds() - cpu, first, 5)

    if searchable := source.searchable_at(given.records, started + given.search_wait):
        say("Everything searchable", f"{searchable - started:.2f} s after the start")
        for name, theirs in first.items():
            ratio = (searchable - started) / theirs
            say("", f"{ratio:.2f} times the time of {name} {against(1.5, ratio <= 1.5)}")
    else:
        waited = time.time() - started
        say("Everything searchable", f"NOT after {waited:.0f} s, so indexing slows what follows")

    cpu = worker.cpu_seconds()
    source.sync_again()
    _, seconds = source.finish(unchanged=given.records)
    report_sync("Unchanged sync", seconds, worker.cpu_seconds() - cpu, again, 10)


def time_requests(tidegate, source, api):
    """In a sync of its own, so that these requests do not slow the ones that are timed."""
    key = source.post("agents/", name="Reader", access="all")["key"]
    [record] = source.get("records/", limit=1)["results"]
    with signed_in(tidegate) as browser, tidegate.client(key) as agent:

        def page():
            assert "Last run" in browser.get(f"/{source.home}/connections/").text

        def call():
            done = ok(agent.post(f"{source.home}/tools/get_record/", json={"id": record["id"]}))
            assert done["status"] == "succeeded" and record["title"] in str(done["result"]), done

        probes = {"Connections page": page, "Agent call (get_record)": call}
        idle = {name: [timed(probe) for _ in range(20)][5:] for name, probe in probes.items()}
        busy = {name: [] for name in probes}
        other, deadline = Source(source.client, api, "Busy"), time.time() + PROBE_SECONDS
        wait_until(lambda: other.run()["started_at"], what="the run to start")
        while True:
            for name, probe in probes.items():
                busy[name].append(timed(probe))
            if time.time() > deadline or other.run()["finished_at"]:
                break
            time.sleep(0.05)
    for name, times in busy.items():
        say(
            f"{name} in a sync",
            f"median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms of {len(times)} "
            f"(median {statistics.median(idle[name]):.0f} ms before it)",
        )


def timed(work):
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def main():
    given = options()
    engine = "SQLite" if given.sqlite else "PostgreSQL"
    print(f"{given.records:,} records of 1 KB into {engine}, on {os.cpu_count()} cores", flush=True)
    with ExitStack() as stack:
        folder = stack.enter_context(servers.scratch())
        api = stack.enter_context(items_api(folder / "api", given.records))
        if given.dlt or not given.sqlite:
            postgres = stack.enter_context(postgres_cluster())
            stack.enter_context(postgres.running())
        first, again = {}, {}
        for name, setup in DLT_SETUPS.items() if given.dlt else ():
            seconds = time_dlt(setup, api, postgres, folder / name, given.records)
            first[name], again[name] = seconds
            say(name, f"{first[name]:.2f} s, unchanged {again[name]:.2f} s, into PostgreSQL")

        env = {} if given.sqlite else {"TIDEGATE_DATABASE_URL": postgres.url}
        tidegate = stack.enter_context(running_tidegate(folder / "tidegate", env=env))
        stack.push(lambda failed, *_: failed and print(tidegate.output, file=sys.stderr))
        client, worker = stack.enter_context(tidegate.client()), Worker(tidegate)
        cpu = worker.cpu_seconds()
        source = Source(client, api, "Timed")
        time_tidegate(source, worker, cpu, given, first, again)

        database = tidegate.data_dir / "tidegate.sqlite3" if given.sqlite else postgres.url
        query = "SELECT external_id, title, text, url, updated_at FROM integrations_record"
        check_rows(select(database, f"{query} WHERE deleted_at IS NULL"), given.records)
        say("Stored rows", "all equal to what the API served")

        time_requests(tidegate, source, api)
        peak = worker.peak_megabytes()
        say("Peak worker memory", f"{peak:.0f} MB {against('under 200', peak < 200)}")


if __name__ == "__main__":
    main()
