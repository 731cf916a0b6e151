"""How soon the default installation shows its first page, and the memory that it then holds."""

import compileall
import re
import statistics
import subprocess
import time
from contextlib import contextmanager

import httpx

from integrations.sdk import MANUAL
from project.celery import SECONDS_BETWEEN
from tests.servers.processes import wait_until
from tests.servers.tidegate import Tidegate
from tests.system import steps

from . import servers
from .load import mcp_call

TARGET_MB = 350
LATER_STARTS = 3


@contextmanager
def started(server):
    """Gives the seconds from the command to a page."""
    with steps.browser(server) as browser:
        start = time.perf_counter()
        with server.serving():
            page = browser.get(server.setup_link or "/login/")
            seconds = time.perf_counter() - start
            assert page.status_code == 200 and 'type="password"' in page.text, page.text
            yield seconds


def megabytes(server):
    """Of the web process and the worker. Pages that they share are counted for each."""
    [worker] = steps.children_of(server.process)
    sizes = subprocess.check_output(["ps", "-o", "rss=", "-p", f"{server.process.pid},{worker}"])
    return [int(size) / 1024 for size in sizes.split()]


def report_memory(label, server, target=None):
    sizes = megabytes(server)
    line = f"{label:<40}{sum(sizes):>6.0f} MB ({' + '.join(f'{size:.0f}' for size in sizes)})"
    if target:
        line += f"   target under {target} MB: {'met' if sum(sizes) < target else 'MISSED'}"
    print(line, flush=True)


def use(server):
    with server.client() as api:
        steps.create_data_set(api)
        run = steps.finished_run(api, steps.connect(api, "folder", {"path": MANUAL}))
        assert run["status"] == "succeeded" and run["added"], run
        search = f"{steps.HARBOUR}/records/?q=backup"
        wait_until(lambda: steps.ok(api.get(search))["results"], what="the index")
        report_memory("After a sync of the manual", server)
        agent = {"name": "Reader", "access": "all"}
        key = steps.ok(api.post(f"{steps.HARBOUR}/agents/", json=agent))["key"]
    headers = {"Authorization": f"Bearer {key}"}
    call = mcp_call(f"{server.url}/mcp/harbour", "search_records", {"query": "backup"}, headers)
    reply = httpx.post(call.url, json=call.body, headers=call.headers, trust_env=False, timeout=60)
    assert re.search("succeeded.*backup", reply.text), reply.text
    report_memory("After a call over MCP", server)


def main():
    for package in ("integrations", "project"):  # As installing does.
        compileall.compile_dir(servers.HERE.parent / package, quiet=1)
    with servers.scratch() as folder:
        server = Tidegate(folder)
        with started(server) as seconds:
            print(f"{'First page, first start':<40}{seconds:>6.1f} s", flush=True)
            wait_until(lambda: steps.worker_is_alive(server), 60, "the worker")
            # Only the pruning of the broker comes later, and it loads nothing new.
            time.sleep(SECONDS_BETWEEN["integrations.verify"] + 3)
            report_memory("At rest, after the scheduled tasks", server, TARGET_MB)
            use(server)
        later = []
        for _ in range(LATER_STARTS):
            with started(server) as seconds:
                later.append(seconds)
        print(f"{'First page, later starts':<40}{statistics.median(later):>6.1f} s")


if __name__ == "__main__":
    main()
