"""Each stated limit, against a real server and worker whose memory is capped."""

import gzip
import http.client
import itertools
import json
import re
import resource
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.sdk.test_files import docx
from tests.servers.scripted import Reply, scripted_server
from tests.servers.tidegate import running_tidegate
from tests.system.steps import (
    HARBOUR,
    ROOT,
    children_of,
    connect,
    create_data_set,
    finished_run,
    ok,
    signed_in,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It needs prlimit and /proc")

MB = 2**20
# For each process. The cap also counts what is only reserved, such as the stacks of threads.
# The peak includes garbage of earlier requests that has not been collected yet.
CAP, PEAK = 900 * MB, 700 * MB
PLUGINS = "tests.plugins.Remote,tests.plugins.AsyncRemote,tests.system.oversize"
ROUTES = [
    f"/api/v1/{HARBOUR}/connections/",
    f"/api/v1/{HARBOUR}/tools/remote_write/",
    "/mcp/harbour",
    "/login/",
    f"/{HARBOUR}/agents/",
]


@pytest.fixture(scope="module")
def upstream():
    with scripted_server() as server:
        yield server


@pytest.fixture(scope="module")
def capped(tmp_path_factory, upstream):
    folder = tmp_path_factory.mktemp("limits")
    (files := folder / "files").mkdir()
    env = {
        "TIDEGATE_INTEGRATION_PLUGINS": PLUGINS,
        "TIDEGATE_FILE_ROOTS": str(files),
        "PYTHONPATH": str(ROOT),
    }
    with running_tidegate(folder / "tidegate", env=env) as server, server.client() as server.api:
        server.files, server.pids = files, [server.process.pid, *children_of(server.process)]
        assert len(server.pids) > 1, "The worker must be capped too."
        for pid in server.pids:
            resource.prlimit(pid, resource.RLIMIT_DATA, (CAP, CAP))
        create_data_set(server.api)
        connect(server.api, "remote", {"base_url": upstream.url}, "Remote")
        connect(server.api, "async_remote", {"base_url": upstream.url}, "Async")
        yield server


@pytest.fixture
def api(capped):
    """Afterwards the same processes still answer, and none has come near the cap."""
    for pid in capped.pids:
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # Measure the peak from here.
    yield capped.api
    assert ok(capped.api.get("data-sets/"))["results"]
    assert [capped.process.pid, *children_of(capped.process)] == capped.pids
    for pid in capped.pids:
        peak = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
        assert int(peak[1]) * 1024 < PEAK
    assert "MemoryError" not in capped.output


def call(api, tool, **arguments):
    return ok(api.post(f"{HARBOUR}/tools/{tool}/", json=arguments))


def start_post(capped, route, headers):
    connection = http.client.HTTPConnection("127.0.0.1", capped.port, timeout=30)
    connection.request(
        "POST", route, headers={"Authorization": f"Bearer {capped.admin_key()}"} | headers
    )
    return closing(connection)


@pytest.mark.parametrize("route", ROUTES)
def test_a_declared_size_is_refused_before_any_of_the_body_is_sent(api, capped, route):
    with start_post(capped, route, {"Content-Length": str(10**12)}) as connection:
        reply = connection.getresponse()
        assert (reply.status, b"4 MB" in reply.read()) == (413, True)


@pytest.mark.parametrize("route", ROUTES)
def test_a_chunked_body_is_refused_without_waiting_for_its_end(api, capped, route):
    with start_post(capped, route, {"Transfer-Encoding": "chunked"}) as connection:
        with suppress(ConnectionError):
            for _ in range(5):
                connection.send(b"%x\r\n%b\r\n" % (MB, b" " * MB))
        reply = connection.getresponse()
        assert (reply.status, b"4 MB" in reply.read()) == (413, True)


def test_a_header_that_never_ends_is_cut_off(api, capped):
    with closing(http.client.HTTPConnection("127.0.0.1", capped.port, timeout=30)) as connection:
        connection.send(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nNote: ")
        with pytest.raises(ConnectionError):
            for _ in range(64):
                connection.send(b"x" * MB)


def test_what_is_not_http_is_refused_with_a_problem(api, capped):
    with start_post(capped, ROUTES[0], {"Content-Length": "many"}) as connection:
        reply = connection.getresponse()
        assert reply.getheader("content-type") == "application/problem+json"
        assert reply.status == json.load(reply)["status"] == 400


@pytest.mark.parametrize("route", ROUTES[:3])
def test_deep_or_compressed_json(api, capped, route):
    for depth in (65, MB):
        reply = api.post(capped.url + route, content=b'{"a":%b%b}' % (b"[" * depth, b"]" * depth))
        assert (reply.status_code, "nesting limit of 64" in reply.text) == (400, True)
    packed = gzip.compress(b" " * 16 * MB) * 100
    reply = api.post(capped.url + route, content=packed, headers={"Content-Encoding": "gzip"})
    assert (reply.status_code, "not valid JSON" in reply.text) == (400, True)


def test_a_body_just_within_the_limit_gets_a_short_refusal(api):
    many = {f"k{number}": [] for number in range(250_000)}
    for route, body in [
        ("connections/", many),
        ("connections/", {"integration": "remote", "config": many}),
        ("agents/", {"name": "x", "access": "y" * 3 * MB}),
        ("agents/{id}/grants/", {"access": "all", "tools": many}),
        ("tools/remote_read/", many),
    ]:
        agent = ok(api.post(f"{HARBOUR}/agents/", json={"name": f"Pilot {len(str(body))} {route}"}))
        reply = api.post(f"{HARBOUR}/{route.format(**agent)}", json=body)
        assert (reply.status_code, len(reply.content) < 50_000) == (400, True), route


def test_a_form_with_too_many_inputs_or_deep_json(api, capped):
    with signed_in(capped) as browser:
        token = {"csrfmiddlewaretoken": browser.cookies["tidegate_csrf"]}
        reply = browser.post(f"/{HARBOUR}/agents/", data=token | {"name": ["x"] * 400_000})
        assert (reply.status_code, "at most" in reply.text) == (400, True)
        deep = '{"value":' + "[" * 100_000
        reply = browser.post(
            f"/{HARBOUR}/tools/remote_write/?json", data=token | {"arguments.whole": deep}
        )
        assert "nesting limit of 64" in reply.text


def endless_gzip():
    packer = zlib.compressobj(wbits=31)
    first, later = (packer.compress(bytes(16 * MB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return itertools.chain([first], itertools.repeat(later * 64))


TOO_LARGE = {
    "declared": lambda _: Reply(iter([b"["]), headers={"Content-Length": 10**12}),
    "endless": lambda _: Reply(itertools.repeat(bytes(MB))),
    "endless error": lambda _: Reply(itertools.repeat(bytes(MB)), 500),
    "compressed": lambda _: Reply(endless_gzip(), headers={"Content-Encoding": "gzip"}),
}


@pytest.mark.parametrize("kind", TOO_LARGE)
def test_a_reply_that_is_too_large(api, upstream, kind):
    upstream.routes["/large"] = TOO_LARGE[kind]
    source = connect(api, "json_api", {"url": f"{upstream.url}/large"}, kind)

    for tool in ("remote_read", "async_read"):
        error = call(api, tool, path="large")["error"]
        assert (error["kind"], "50 MB" in error["message"]) == ("body", True), error
    run = finished_run(api, source)
    assert (run["error_kind"], "50 MB" in run["detail"]) == ("body", True), run


def test_files_that_are_too_large_are_skipped(api, capped):
    with (capped.files / "huge.txt").open("wb") as file:
        file.truncate(100 * 1024 * MB)  # Sparse, so it takes no room.
    (capped.files / "packed.docx").write_bytes(docx(" " * 60 * MB))
    (capped.files / "fine.md").write_text("High water")

    run = finished_run(api, connect(api, "folder", {"path": str(capped.files)}))

    assert run["added"] == 1
    skipped = {item["id"]: "50 MB" in item["reason"] for item in run["skipped_items"]}
    assert skipped == {"huge.txt": True, "packed.docx": True}


def test_a_long_result_and_long_arguments_are_cut(api, upstream):
    upstream.routes["/long"] = {"text": "tide " * 2 * MB}

    result = call(api, "remote_read", path=f"long?{'x' * 20_000}")

    assert result["truncated"]
    assert 40_000 < len(result["result"]["text"]) <= 50_000
    logged = ok(api.get(f"{HARBOUR}/calls/{result['id']}/"))["arguments"]
    assert 9000 < len(logged["path"]) <= 10_000


def test_large_records_end_a_page_and_a_long_id_is_skipped(api, upstream):
    items = [{"id": number, "text": "." * 3_000_000} for number in range(5)]
    upstream.routes["/items"] = [*items, {"id": "x" * 501}]
    source = connect(api, "json_api", {"url": f"{upstream.url}/items", "text_path": "text"}, "Big")

    run = finished_run(api, source)

    assert (run["added"], run["skipped"]) == (5, 1), run
    for route in (f"records/?connection={source['id']}", "changes/"):
        page = ok(api.get(f"{HARBOUR}/{route}"))
        assert page["next"]
        assert 8_000_000 < len(json.dumps(page)) < 10_000_000


def test_too_many_waiting_calls(api, capped):
    key = ok(api.post(f"{HARBOUR}/agents/", json={"name": "Eager", "access": "all"}))["key"]
    with capped.client(key) as agent:
        replies = [agent.post(f"{HARBOUR}/tools/remote_write/") for _ in range(501)]

    assert [reply.status_code for reply in replies] == [202] * 500 + [409]
    assert "limit of 500" in replies[-1].text


def test_too_many_tools(api):
    provider = connect(api, "crowded", {})

    listed = ok(api.post(f"{HARBOUR}/connections/{provider['id']}/tools/"))

    assert (listed["tools"], "limit of 10000 tools" in listed["error"]) == ([], True)


def test_a_system_that_never_answers(api, upstream):
    """The limits of 10 and 20 seconds. Longer ones are tested with their constants shortened."""
    released = threading.Event()
    upstream.routes["/status"] = lambda _: released.wait(100) and {}
    remote = connect(api, "remote", {"base_url": upstream.url}, "Stalled")
    routes = [f"{remote['id']}/verify/", f"{connect(api, 'silent', {})['id']}/tools/"]

    with ThreadPoolExecutor() as threads:
        verdict, listed = threads.map(lambda r: ok(api.post(f"{HARBOUR}/connections/{r}")), routes)
    released.set()

    assert verdict["kind"] == "timeout"
    assert "did not answer in time" in listed["error"]
