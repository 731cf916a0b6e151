"""Findings from real NATS servers."""

import socket
from contextlib import contextmanager

from tests.monitors import findings, statuses
from tests.servers.nats import NatsServer, nats_clients
from tests.servers.processes import wait_until
from tests.vendors.test_nats_cluster import fill

BACKLOG = ("consumer_backlog", "$G/ORDERS/europe")


async def queue_up(clients, server):
    js = (await clients.connect(server)).jetstream(timeout=20)
    await js.add_stream(name="ORDERS", subjects=["orders.>"])
    await js.add_consumer("ORDERS", durable_name="europe")
    for _ in range(5):
        await js.publish("orders.eu", b"order")


async def drain(clients, server):
    js = (await clients.connect(server)).jetstream(timeout=20)
    for message in await (await js.pull_subscribe_bind("europe", "ORDERS")).fetch(5, timeout=20):
        await message.ack_sync(timeout=20)


def test_a_backlog_opens_outlasts_an_outage_and_resolves(space, tmp_path):
    server = NatsServer(tmp_path)
    connection = space.connect("nats", url=server.url, backlog_limit=5)
    with server.running(), nats_clients() as clients:
        clients.run(queue_up(clients, server))
        assert space.sync(connection)["status"] == "succeeded"
    assert findings(space.api)[BACKLOG]["evidence"]["backlog"] == 5
    assert set(space.records()) == {"server:solo", "stream:$G/ORDERS", "consumer:$G/ORDERS/europe"}

    assert space.sync(connection)["error_kind"] == "transport"
    assert statuses(space.api) == {BACKLOG: "open"}

    with server.running(), nats_clients() as clients:
        clients.run(drain(clients, server))
        run = space.sync(connection)
    assert (statuses(space.api), run["changed"]) == ({BACKLOG: "resolved"}, 0)


@contextmanager
def client_that_never_reads(server):
    with socket.create_connection(("127.0.0.1", server.client_port)) as client:
        client.sendall(b'CONNECT {"name":"sleeper"}\r\nSUB news 1\r\n')
        wait_until(lambda: any(c["subscriptions"] for c in server.read("connz")["connections"]))
        yield


async def flood(clients, server):
    publisher = await clients.connect(server)
    for _ in range(40):
        await publisher.publish("news", bytes(500_000))
    await publisher.flush(30)


def test_a_dropped_client_is_a_slow_consumer(space, tmp_path):
    server, config = NatsServer(tmp_path), tmp_path / "nats.conf"
    config.write_text('max_pending: 2MB\nwrite_deadline: "1s"')
    connection = space.connect("nats", url=server.url)
    with server.running("-c", config, jetstream=False), nats_clients() as clients:
        with client_that_never_reads(server):
            clients.run(flood(clients, server))
            wait_until(lambda: server.read("connz", state="closed")["total"])
        assert space.sync(connection)["status"] == "succeeded"

    [((kind, target), finding)] = findings(space.api).items()
    assert (kind, target.endswith("sleeper")) == ("slow_consumer", True)
    assert finding["evidence"]["reason"].startswith("Slow Consumer")


def test_lost_quorum_opens_and_an_unknown_backlog_stays(space, nats_cluster):
    def consumer(server):
        reply = server.read("jsz", consumers=True, accounts=True, streams=True)
        return reply["account_details"][0]["stream_detail"][0]["consumer_detail"][0]

    with nats_clients() as clients:
        clients.run(fill(clients, nats_cluster[0]))
    leader = wait_until(lambda: consumer(nats_cluster[0])["cluster"].get("leader"))
    kept, *others = sorted(nats_cluster, key=lambda server: server.name != leader)
    connection = space.connect("nats", url=kept.url, backlog_limit=1)
    space.sync(connection)
    assert statuses(space.api) == {BACKLOG: "open"}

    for server in others:
        server.kill()
    wait_until(lambda: not consumer(kept)["cluster"].get("leader"), 90)
    seen = findings(space.api)[BACKLOG]["last_seen"]

    assert space.sync(connection)["status"] == "succeeded"
    assert statuses(space.api) == {BACKLOG: "open", ("quorum_lost", "c1"): "open"}
    assert findings(space.api)[BACKLOG]["last_seen"] == seen
