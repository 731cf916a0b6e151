"""The host's plain and async clients behave alike."""

import gzip
import itertools

import httpx
import pytest

from integrations.sdk import IntegrationError
from integrations.sdk.clients import Clients, writing
from integrations.sdk.guard import Guard
from integrations.services import loop
from tests.servers.scripted import Reply, scripted_server

SECRET = "a-long-secret"


@pytest.fixture(params=["plain", "async"])
def send(request, upstream):
    clients = Clients(Guard([f"{upstream.url}/"], [SECRET]))

    def send(method, url, **options):
        if request.param == "plain":
            return clients.http.request(method, url, **options)
        return loop.run(clients.async_http.request(method, url, **options))

    yield send
    loop.run(clients.aclose())


@pytest.fixture
def elsewhere():
    with scripted_server() as server:
        server.routes["/"] = {}
        yield server


@pytest.mark.parametrize("fault", [Reply(status=503), Reply(status=0)])
def test_only_reads_are_retried(send, upstream, fault):
    upstream.routes["/"] = fault

    for method, attempts in [("GET", 3), ("POST", 1), ("PUT", 1), ("DELETE", 1)]:
        upstream.seen.clear()
        with pytest.raises(httpx.HTTPError):
            send(method, "/")
        assert len(upstream.seen) == attempts


def test_nothing_is_retried_during_a_write(send, upstream):
    upstream.routes["/"] = Reply(status=503)
    token = writing.set(True)
    with pytest.raises(httpx.HTTPStatusError):
        send("GET", "/")
    writing.reset(token)

    assert len(upstream.seen) == 1


def test_a_long_wait_is_reported_and_not_cut_short(send, upstream):
    upstream.routes["/"] = Reply(status=429, headers={"Retry-After": "3600"})

    with pytest.raises(httpx.HTTPStatusError):
        send("GET", "/")
    assert len(upstream.seen) == 1


def test_a_redirect_to_another_origin_carries_no_credential(send, upstream, elsewhere):
    upstream.routes["/"] = Reply(
        status=307, headers={"Location": elsewhere.url, "Set-Cookie": "s=1"}
    )

    send("GET", "/", headers={"X-Key": "short", "Authorization": "Bearer x"})
    assert not {"x-key", "authorization", "cookie"} & elsewhere.seen[0].headers.keys()

    with pytest.raises(IntegrationError, match="Credentials were not sent"):
        send("POST", "/", data={"password": SECRET})
    assert len(elsewhere.seen) == 1


@pytest.mark.parametrize(
    "options", [{"params": {"k": SECRET}}, {"headers": {"X-Key": SECRET}}, {"auth": ("a", "b")}]
)
def test_a_link_to_another_origin_gets_no_credential(send, elsewhere, options):
    with pytest.raises(IntegrationError, match="Credentials were not sent"):
        send("GET", elsewhere.url, **options)

    assert elsewhere.seen == []


def test_a_reply_is_capped_after_decompression(send, upstream):
    zipped = {"Content-Encoding": "gzip"}
    upstream.routes = {
        "/small": Reply(gzip.compress(b"fine"), headers=zipped),
        "/zipped": Reply(gzip.compress(bytes(51 * 2**20), 1), headers=zipped),
        "/endless": lambda _: Reply(itertools.repeat(bytes(2**20), 100)),
        "/declared": Reply(b"", headers={"Content-Length": 2**40}),
    }

    assert send("GET", "/small").text == "fine"
    for path in ("/zipped", "/endless", "/declared"):
        with pytest.raises(IntegrationError, match="50 MB"):
            send("GET", path)


def test_a_path_appended_to_a_final_slash_works(send, upstream):
    upstream.routes["/items"] = [1]

    assert send("GET", f"{upstream.url}//items").json() == [1]


def test_connections_share_no_cookies(send, upstream):
    upstream.routes["/"] = Reply(headers={"Set-Cookie": "session=1"})
    send("GET", "/")
    send("GET", "/")
    with Clients(Guard([upstream.url])).http as other:
        other.get("/")

    assert [seen.headers.get("cookie") for seen in upstream.seen] == [None, "session=1", None]
