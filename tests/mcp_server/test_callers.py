"""One SDK server answers everyone, and must keep them apart."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn

from integrations.services import access, loop
from integrations.services.team import data_sets
from project.asgi import application
from tests.host import Space
from tests.mcp_server.wire import NEW, OLD, Wire
from tests.plugins import AsyncRemote
from tests.servers.processes import wait_until

EACH = 4


@pytest.fixture(autouse=True)
def plugin(register):
    register(AsyncRemote)


def test_callers_of_two_data_sets_and_revisions_get_only_their_own(space, upstream):
    other = Space(space.user, data_sets.create(access.Caller(user=space.user), "Other").slug)
    together, callers = threading.Barrier(4 * EACH, timeout=60), []

    def echo(seen):
        together.wait()  # So that all are under way at once, each with the request id 1.
        return [seen.path]

    for each in (space, other):
        config = {"base_url": f"{upstream.url}/{each.slug}/"}
        each.connect("async_remote", "Remote", **config)
        each.connect("async_remote", each.slug, **config)
        key = each.agent().key
        callers += [(each, Wire(key, revision, f"/mcp/{each.slug}")) for revision in (NEW, OLD)]

    def visit(number):
        own, wire = callers[number % len(callers)]
        upstream.routes[path := f"/{own.slug}/{number}"] = echo
        call = wire.data("remote_read", {"path": str(number)})
        assert call["result"] == [path]
        assert {name.partition("_")[0] for name in wire.tools()} == {"remote", own.slug, "wait"}
        return own, call["id"]

    with ThreadPoolExecutor(together.parties) as pool:
        made = list(pool.map(visit, range(together.parties)))

    for each in (space, other):
        logged = {call["id"] for call in each.api.get("calls/").json()["results"]}
        assert logged == {id for own, id in made if own is each}


@pytest.fixture
def served():
    """The application on a real socket, where a caller can hang up."""
    server = uvicorn.Server(uvicorn.Config(application, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server.port = listener.getsockname()[1]
        serving = loop.submit(server.serve([listener]))
        wait_until(lambda: server.started)
        yield server
        server.should_exit = True
        serving.result(30)


@pytest.mark.parametrize("revision", [NEW, OLD])
def test_a_read_is_logged_although_its_caller_hung_up(space, upstream, served, revision):
    space.connect("async_remote", "Remote", base_url=upstream.url)
    wire, released = Wire(space.agent().key, revision), threading.Event()
    upstream.routes["/data"] = [1]
    request = wire.send("tools/call", name="remote_read", arguments={}).request
    upstream.routes["/data"] = lambda seen: [released.wait(60)]
    head = b"".join(b"%s: %s\r\n" % pair for pair in request.headers.raw)

    with socket.create_connection(("127.0.0.1", served.port)) as caller:
        caller.sendall(b"POST /mcp/handbook HTTP/1.1\r\n%s\r\n%s" % (head, request.content))
        wait_until(lambda: len(upstream.seen) == 2)
    wait_until(lambda: not served.server_state.connections)
    loop.run(asyncio.sleep(0.1))
    released.set()

    wait_until(lambda: len(space.api.get("calls/?status=succeeded").json()["results"]) == 2)
    assert wire.data("remote_read")["result"] == [True]
