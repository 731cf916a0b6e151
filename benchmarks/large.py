"""Small inputs beside large ones, through each interface, and beside FastMCP where it can follow.

One caller at a time. Tidegate cuts a result at 50,000 characters, and FastMCP passes all of it on.
"""

import argparse
import base64
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from functools import partial

import httpx

from tests.servers.processes import free_port, wait_until
from tests.servers.tidegate import running_tidegate
from tests.system.steps import ok, signed_in, worker_is_alive

from . import large_inputs as inputs
from . import servers
from .load import LEGACY, MODERN, mcp_call

ROUNDS = 7
TARGET = 2
QUIET_PEER = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_LOG_LEVEL": "WARNING"}


def once(work, check):
    """Seconds for the work, whose answer must pass the check."""
    started = time.perf_counter()
    answer = work()
    seconds = time.perf_counter() - started
    assert check(answer), str(getattr(answer, "text", answer))[:500]
    return seconds


def warm(work, check, rounds=ROUNDS):
    once(work, check)
    return statistics.median(once(work, check) for _ in range(rounds))


def holds(*texts):
    def check(reply):
        if isinstance(reply, httpx.Response):
            reply = reply.raise_for_status().text
        return all(text in reply for text in texts)

    return check


def count_tools(reply):
    return reply.raise_for_status().content.count(b'"name":"api_')


class Bench:
    """One installation, an API that serves `folder`, and clients of both."""

    def __init__(self, folder, upstream, server, api, browser, http):
        self.folder, self.upstream, self.server = folder, upstream, server
        self.api, self.browser, self.http = api, browser, http

    def publish(self, slug, *arguments, **options):
        return (
            f"{self.upstream}/{slug}/{inputs.write_api(self.folder / slug, *arguments, **options)}"
        )

    def mcp(self, request):
        return self.http.post(request.url, json=request.body, headers=request.headers)


class Space:
    """A data set with an agent. Each of its ways to call gives the work, to be timed."""

    def __init__(self, bench, slug):
        self.bench, self.api, self.slug, self.home = bench, bench.api, slug, f"data-sets/{slug}"
        ok(self.api.post("data-sets/", json={"name": slug}))
        key = self.post("agents/", name="Caller", access="all")["key"]
        self.headers = {"Authorization": f"Bearer {key}"}

    def get(self, route, **query):
        return ok(self.api.get(f"{self.home}/{route}", params=query))

    def post(self, route, **body):
        return ok(self.api.post(f"{self.home}/{route}", json=body))

    def connect(self, url):
        """Gives how many tools the agent then has of it."""
        config = {"spec_url": url, "auth": "bearer", "token": "a-token-to-redact"}
        self.id = self.post("connections/", integration="openapi", name="Api", config=config)["id"]
        return wait_until(lambda: count_tools(self.listing()), 300, "the tools")

    def listing(self):
        return self.api.get(f"{self.home}/tools/", headers=self.headers)

    def rest(self, tool, arguments=None):
        url = f"{self.home}/tools/{tool}/"
        return partial(self.api.post, url, json=arguments or {}, headers=self.headers)

    def mcp(self, tool, arguments=None, revision=MODERN):
        url = f"{self.bench.server.url}/mcp/{self.slug}"
        return partial(self.bench.mcp, mcp_call(url, tool, arguments or {}, self.headers, revision))

    def page(self, route):
        return partial(self.bench.browser.get, f"/{self.home}/{route}")

    def form(self, tool):
        browser = self.bench.browser
        data = {"csrfmiddlewaretoken": browser.cookies["tidegate_csrf"]}
        return partial(browser.post, f"/{self.home}/tools/{tool}/", data=data)

    def langchain_tools(self):
        from integrations.agents import AgentBuilder, AgentConfig

        tools = AgentBuilder(AgentConfig(data_set=self.slug, agent="Caller")).build_tools()
        return {tool.name: tool for tool in tools}


def mcp_listing(bench, url, headers=None, revision=MODERN):
    request = mcp_call(url, "", {}, headers, revision)
    request.body["method"] = "tools/list"
    del request.body["params"]["name"], request.body["params"]["arguments"]
    if revision == MODERN:
        request.headers["Mcp-Method"] = "tools/list"
        del request.headers["Mcp-Name"]
    return partial(bench.mcp, request)


def results(bench, size):
    replies = {shape: inputs.result(shape, size) for shape in inputs.SHAPES}
    space = Space(bench, f"results-{size}")
    space.connect(bench.publish(space.slug, inputs.results_document(), replies))
    tools, is_right = space.langchain_tools(), holds("succeeded", "Anchor")
    with servers.fastmcp("openapi", f"{bench.upstream}/{space.slug}") as peer:
        for shape in inputs.SHAPES:
            name = f"api_{shape}"
            theirs = partial(bench.mcp, mcp_call(f"{peer}/mcp", shape, {}))
            theirs = warm(theirs, holds("Anchor", '"isError":false'))
            yield f"{shape}, REST", warm(space.rest(name), is_right), theirs
            yield f"{shape}, MCP", warm(space.mcp(name), is_right), theirs
            yield f"{shape}, page", warm(space.form(name), holds("Anchor"))
            yield f"{shape}, in-process", warm(partial(tools[name].invoke, {}), is_right)
        for name, secrets in {"one": 1, "many": 20}.items():
            headers = {
                f"X-Key-{n}": base64.b64encode(os.urandom(32)).decode() for n in range(secrets)
            }
            config = {"url": f"{peer}/mcp", "headers": headers}
            made = space.post("connections/", integration="mcp_server", name=name, config=config)
            route = f"{space.home}/connections/{made['id']}/tools/"
            wait_until(lambda: ok(bench.api.get(route))["tools"], 60, "the tools")  # noqa: B023
            ok(bench.api.patch(route, json={"writes": {"objects": False}}))
            seconds = warm(space.rest(f"{name}_objects"), is_right)
            yield f"objects of an MCP server, {secrets} secret(s)", seconds
    yield f"objects, MCP of {LEGACY}", warm(space.mcp("api_objects", {}, LEGACY), is_right)

    def approved_write():
        waiting = ok(space.rest("api_write")())
        assert waiting["status"] == "pending", waiting
        space.post(f"calls/{waiting['id']}/approve/")
        return bench.api.get(f"{space.home}/calls/{waiting['id']}/?wait=30")

    yield "objects, a write and its approval", warm(approved_write, is_right)


def tools(bench, count):
    space, last = Space(bench, f"tools-{count}"), f"thing{count // 2 - 1}"
    reply = {"things0/7": {"name": "Anchor"}}
    url = bench.publish(space.slug, inputs.tools_document(count, fields=6, words=6), reply)

    def lists_all(reply):
        return count_tools(reply) == count

    yield "save the connection", once(partial(space.connect, url), lambda n: n == count)
    call = space.rest("api_get_thing0", {"id": 7})
    yield "first call", once(call, holds("succeeded", "Anchor"))
    yield "warm call", warm(call, holds("succeeded", "Anchor"))
    with servers.fastmcp("openapi", f"{bench.upstream}/{space.slug}") as peer:
        theirs = {
            revision: warm(mcp_listing(bench, f"{peer}/mcp", {}, revision), holds(last), 3)
            for revision in (MODERN, LEGACY)
        }
    yield "list, REST", warm(space.listing, lists_all), theirs[MODERN]
    for revision, seconds in theirs.items():
        listing = mcp_listing(
            bench, f"{bench.server.url}/mcp/{space.slug}", space.headers, revision
        )
        yield f"list, MCP of {revision}", warm(listing, lists_all), seconds
    yield "list, Tools page", warm(space.page("tools/"), holds("get_thing0"))
    yield (
        "list, provider's page",
        warm(space.page(f"connections/{space.id}/tools/"), holds("thing0")),
    )
    yield "list, Connections page", warm(space.page("connections/"), holds("Api"))
    yield "list, LangChain", warm(space.langchain_tools, lambda made: len(made) > count, 3)
    search = space.mcp("search_tools", {"query": f"put {last}"})
    yield "search_tools", warm(search, holds(f"api_put_{last}"))
    refresh = partial(bench.api.post, f"{space.home}/connections/{space.id}/tools/")
    yield "list them again, unchanged", warm(refresh, holds(last), 3)


def documents(bench, size):
    count = size // 19_000 * 2
    described = inputs.tools_document(count, fields=60, words=34)
    other = Space(bench, f"bystander-{size}")
    reply = {"text": inputs.result("text", 100)}
    other.connect(bench.publish(other.slug, inputs.results_document(), reply))
    probe = partial(once, other.rest("api_text"), holds("succeeded", "Anchor"))
    probe()
    for kind in ("JSON", "YAML"):
        space = Space(bench, f"{kind.lower()}-{size}")
        url = bench.publish(space.slug, described, as_yaml=kind == "YAML")
        waits = []
        with ThreadPoolExecutor(1) as thread:
            ours = thread.submit(once, partial(space.connect, url), lambda n: n == count)
            while not (waits and ours.done()):
                waits.append(probe())
                time.sleep(0.05)
        command = [servers.peer_program("fastmcp"), servers.HERE / "peers" / "fastmcp_import.py"]
        made, theirs = subprocess.check_output([*command, url], env=os.environ | QUIET_PEER).split()
        assert int(made) == count, made
        yield f"import {kind}", ours.result(), float(theirs)
        yield f"slowest other call beside {kind}", max(waits)


def synced(bench, count, extensions):
    space = Space(bench, f"{extensions[0]}-{count}")
    mark = inputs.write_files(bench.folder / space.slug, count, extensions)
    config = {"path": str(bench.folder / space.slug)}
    source = space.post("connections/", integration="folder", config=config, schedule="")

    def seconds_of(run, outcome):
        while not (run := space.get(f"runs/{run['id']}/"))["finished_at"]:
            time.sleep(0.3)  # Seldom, because answering takes CPU from the sync.
        assert (run["status"], run[outcome]) == ("succeeded", count), run
        start, end = (datetime.fromisoformat(run[key]) for key in ("created_at", "finished_at"))
        return (end - start).total_seconds()

    yield "first sync, worker", seconds_of(source["last_run"], "added")
    wait_until(lambda: space.get("records/", q=mark)["results"], 120, "the index")
    again = space.post(f"connections/{source['id']}/sync/")
    yield "unchanged, worker", seconds_of(again, "unchanged")


def files(bench, count):
    yield from synced(bench, count, ("md", "txt", "html", "csv"))
    # An installation with no worker, which would take the runs.
    env = {"TIDEGATE_FILE_ROOTS": str(bench.folder)}
    with (
        servers.scratch() as folder,
        running_tidegate(folder, "--web-only", env=env) as alone,
        alone.client() as api,
    ):
        ok(api.post("data-sets/", json={"name": "Files"}))
        body = {"integration": "folder", "config": {"path": str(bench.folder / f"md-{count}")}}
        ok(api.post("data-sets/files/connections/", json=body))
        for label, said, *command in [
            ("first sync, `tidegate sync`", f" {count} added", "sync", "files"),
            ("unchanged, `tidegate sync`", f" {count} unchanged", "sync", "files"),
            ("`tidegate verify`", '"ok": true', "verify", "--json"),
            ("`tidegate create-key`", "tg_", "create-key", "--user", alone.username),
        ]:
            yield label, once(lambda: alone.run(*command).stdout, holds(said))  # noqa: B023


def office(bench, count):
    yield from synced(bench, count, ("pdf", "docx"))


PARTS = {
    "results": (results, "A result of {:,} and {:,} bytes", 1000, 1_000_000),
    "tools": (tools, "{:,} and {:,} tools", 20, 2000),
    "documents": (documents, "A document of {:,} and {:,} bytes", 100_000, 10_000_000),
    "files": (files, "{:,} and {:,} text files", 100, 10_000),
    "office": (office, "{:,} and {:,} PDF and Word files", 10, 1000),
}


def report(bench, part, title, *sizes):
    rows = defaultdict(list)
    for size in sizes:
        for label, *seconds in part(bench, size):
            rows[label].append(seconds)
    print(title.format(*sizes))
    for label, pair in rows.items():
        line = f"  {label:<40}" + "".join(f"{ours * 1000:>10,.1f}" for ours, *_ in pair)
        if len(pair[0]) > 1:
            ratios = [theirs / ours for ours, theirs in pair]
            line += "".join(f"{theirs * 1000:>10,.1f}" for _, theirs in pair)
            line += "".join(f"{ratio:>6.1f} x" for ratio in ratios)
            line += "" if ratios[-1] >= TARGET else "  MISSED"
        print(line, flush=True)


@contextmanager
def running_bench():
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.large_inputs:app", "--port", port]
    command += ["--lifespan", "off", "--log-level", "warning"]
    with (
        servers.scratch() as folder,
        servers.scratch() as home,
        servers.listening(
            command, port, cwd=servers.HERE.parent, env=os.environ | {"SERVED_FOLDER": str(folder)}
        ) as upstream,
        running_tidegate(home, env={"TIDEGATE_FILE_ROOTS": str(folder)}) as server,
        server.client() as api,
        signed_in(server) as browser,
        httpx.Client(trust_env=False, timeout=300) as http,
    ):
        # For the agents in this process, which must never see an installation of the user's own.
        os.environ.clear()
        os.environ.update(server.env)
        wait_until(lambda: worker_is_alive(server), 60, "the worker")
        yield Bench(folder, upstream, server, api, browser, http)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--times", type=int, default=1, help="Multiplies the large sizes.")
    given = parser.parse_args()
    print(f"{'Milliseconds':<42}{'Tidegate':>20}{'FastMCP':>20}   large: {TARGET} x wanted")
    with running_bench() as bench:
        for part, title, small, large in map(PARTS.get, given.only):
            report(bench, part, title, small, large * given.times)


if __name__ == "__main__":
    main()
