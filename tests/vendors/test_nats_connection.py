"""Wrong addresses, proxies and bad replies. The replies here are scripted, not captured."""

import base64
import socket
import ssl
import threading

import pytest
import trustme
from pydantic import ValidationError

from integrations.sdk import IntegrationError
from integrations.sdk.addresses import Reach
from integrations.sdk.clients import Clients
from integrations.sdk.errors import as_integration_error
from integrations.sdk.guard import Guard
from integrations.sdk.introspection import tools_of
from integrations.vendors.nats import Nats
from integrations.vendors.nats.ports import greets_like_nats
from tests.servers.scripted import Reply, scripted_server

VARZ = {"server_id": "ID", "server_name": "n1", "version": "2.14.5", "uptime": "1y2d3h4m5s"}
ENDPOINTS = ("/varz", "/healthz", "/connz", "/subsz", "/jsz", "/routez")


def failure(method):
    with pytest.raises(Exception) as raised:
        method()
    return as_integration_error(raised.value)


def connect(server, **settings):
    return Nats.from_settings({"url": server.url, **settings})


@pytest.mark.parametrize("scheme", ["http", "https", "nats", "tls"])
def test_the_client_port_is_named_as_the_mistake(space, nats_server, scheme):
    connection = space.connect("nats", url=f"{scheme}://127.0.0.1:{nats_server.client_port}")
    verdict = space.verify(connection).json()
    assert (verdict["ok"], verdict["kind"]) == (False, "wrong_port")
    assert "8222" in verdict["detail"]
    call = space.agent().post("resolve/nats/connections/").json()
    assert call["error"]["kind"] == "wrong_port"
    assert space.edit(connection, config={"url": nats_server.url}).status_code == 200
    assert space.verify(connection).json()["ok"]


def test_listening_for_the_greeting_obeys_the_address_rule():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(IntegrationError, match="private address"):
            greets_like_nats(Clients(Guard([url], reach=Reach.PUBLIC)).http, url, 1)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_other_network_failures_are_not_blamed_on_the_port(nats_server, upstream):
    secure = Nats.from_settings({"url": nats_server.url.replace("http", "https")})
    assert failure(secure.verify).kind == "tls"
    upstream.routes["/varz"] = Reply(status=0)
    nats = connect(upstream)
    assert failure(nats.verify).kind == "transport"
    upstream.routes["/varz"] = VARZ
    assert nats.verify().startswith("n1, ")


def test_a_server_that_does_not_answer(upstream):
    released = threading.Event()
    upstream.routes["/varz"] = lambda seen: released.wait(30) and VARZ
    assert failure(connect(upstream, timeout=0.1).verify).kind == "timeout"
    released.set()


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Reply(b"<html>Welcome</html>"), "body"),
        (Reply({"service": "other"}), "body"),
        (Reply([]), "body"),
        (Reply(b"Not here", 404), "not_found"),
    ],
)
def test_a_server_that_is_not_nats(upstream, reply, kind):
    upstream.routes.update(dict.fromkeys(ENDPOINTS, reply))
    nats = connect(upstream)
    for name in ("verify", *tools_of(Nats)):
        error = failure(getattr(nats, name))
        assert error.kind == kind
        assert "NATS server's monitoring port" in error.message


def test_a_proxys_error_page_is_not_taken_for_the_servers_health(upstream):
    upstream.routes.update({"/varz": VARZ, "/healthz": Reply(b"<html>Down</html>", 503)})
    assert failure(connect(upstream).server_status).kind == "http"


def test_a_proxy_with_a_path_and_basic_authentication(space, upstream):
    expected = "Basic " + base64.b64encode(b"watcher:right-password").decode()

    def guarded(body):
        return lambda seen: body if seen.headers["authorization"] == expected else Reply(b"", 401)

    upstream.routes.update({"/n1/varz": guarded(VARZ), "/n1/healthz": guarded({"status": "ok"})})
    url = f"{upstream.url}/n1/"
    connection = space.connect("nats", url=url, username="watcher", password="wrong-password")
    assert space.verify(connection).json()["kind"] == "auth"
    space.edit(connection, config={"password": "right-password"})
    call = space.agent().post("resolve/nats/server_status/").json()
    assert call["result"]["uptime_seconds"] == 31_719_845
    assert "up 1y 2d" in call["evidence"]


def test_tls_needs_the_connections_own_authority():
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with scripted_server(tls) as server:
        server.routes["/varz"] = VARZ
        assert failure(connect(server).verify).kind == "tls"
        clients = Clients(Guard([server.url]), authority.cert_pem.bytes().decode())
        assert Nats.from_settings({"url": server.url}, clients=clients).verify().startswith("n1, ")


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "127.0.0.1:8222"},
        {"url": "ftp://127.0.0.1"},
        {"url": "http://127.0.0.1:8222/connz?subs=1"},
        {"username": "watcher"},
        {"password": "lonely"},
        {"timeout": 0},
        {"timeout": 31},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        Nats.from_settings({"url": "http://127.0.0.1:8222"} | settings)


def cluster_status(upstream, meta, routes, **varz):
    upstream.routes["/varz"] = VARZ | {"cluster": {"name": "c1"}} | varz
    upstream.routes["/routez"] = {"routes": routes}
    upstream.routes["/jsz"] = {"server_id": "ID", "meta_cluster": meta}
    return connect(upstream).cluster_status()


def test_pooled_routes_count_as_one_peer(upstream):
    routes = [{"remote_id": "B", "remote_name": "n2", "pending_size": 5, "rtt": "2ms"}] * 4
    status = cluster_status(upstream, {"leader": "n2", "cluster_size": 5}, routes)
    assert status["peers"]["servers"] == [{"name": "n2", "rtt_seconds": 0.002, "pending_bytes": 20}]
    assert status["jetstream"]["problem"].startswith("Only 2 of 5")


def test_members_behind_a_gateway_are_not_taken_for_lost(upstream):
    meta = {"leader": "far", "cluster_size": 9, "replicas": [{"name": "n2", "current": False}]}
    status = cluster_status(upstream, meta, [], gateway={"name": "c1"})
    assert status["jetstream"]["quorum"] == "ok"
    assert "followers" not in status["jetstream"]


def test_a_very_large_cluster_is_cut_and_says_so(upstream):
    meta = {"leader": "n1", "cluster_size": 301}
    meta["replicas"] = [{"name": f"{n}{'x' * 300}"} for n in range(300)]
    routes = [{"remote_id": f"{n}{'x' * 300}"} for n in range(300)]
    status = cluster_status(upstream, meta, routes)
    for listed in (status["peers"], status["jetstream"]["followers"]):
        assert (listed["total"], listed["truncated"]) == (300, True)
    assert len(str(status)) < 50_000


def test_several_filters_and_a_pause_from_newer_servers(upstream):
    consumer = {"name": "c", "num_pending": 4, "paused": True}
    consumer["config"] = {"filter_subjects": ["a", "b"]}
    stream = {"name": "S", "state": {"messages": 9, "bytes": 90}, "consumer_detail": [consumer]}
    accounts = [{"id": "A", "stream_detail": [stream]}, {"id": "B", "stream_detail": [stream]}]
    upstream.routes.update(
        {"/varz": VARZ, "/jsz": {"server_id": "ID", "account_details": accounts}}
    )
    [found] = connect(upstream).jetstream_consumers(account="B")["consumers"]
    assert (found["account"], found["filters"], found["paused"]) == ("B", ["a", "b"], True)
