"""The tools against one real server."""

import json
import re

import pytest

from integrations.sdk.introspection import tools_of
from integrations.vendors.nats import Nats, api, integration
from tests.outcomes import refusal
from tests.servers.nats import NatsServer, nats_clients
from tests.servers.processes import wait_until

TOOLS = tools_of(Nats)


async def fill(clients, server):
    worker = await clients.connect(server, name="worker")
    await worker.subscribe("jobs.*", queue="pool")
    await worker.subscribe("alerts.>")
    await worker.flush()
    producer = await clients.connect(server, name="producer")
    for _ in range(3):
        await producer.publish("jobs.resize", b"12345")
    js = producer.jetstream()
    await js.add_stream(name="ORDERS", subjects=["orders.>"], max_age=400 * 86_400, max_msgs=1000)
    await js.add_stream(name="WIDE", subjects=[f"wide.{n}" for n in range(25)], storage="memory")
    for number in range(20):
        await js.publish("orders.us" if number % 4 else "orders.eu", b"order")
    await js.add_consumer("ORDERS", durable_name="everything")
    await js.add_consumer("ORDERS", durable_name="asia", filter_subject="orders.asia")
    await js.add_consumer("WIDE", durable_name="pusher", deliver_subject="nobody.listens")
    europe = await js.pull_subscribe("orders.eu", "europe")
    first, _ = await europe.fetch(2)
    await first.ack_sync()
    await (await clients.connect(server, name="visitor")).close()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with NatsServer(tmp_path_factory.mktemp("nats")).running() as server, nats_clients() as clients:
        clients.run(fill(clients, server))
        wait_until(lambda: server.read("connz", state="closed")["total"])
        yield server


@pytest.fixture
def nats(server):
    return Nats.from_settings({"url": server.url})


def column(rows, field="name"):
    return [row.get(field) for row in rows]


def test_verify_and_the_name(nats, server):
    version = server.read("varz")["version"]
    assert nats.verify() == f"solo, NATS {version}, standalone, JetStream on"
    assert nats.instance_name() == f"127.0.0.1:{server.monitoring_port}"


def test_server_status(nats):
    status = nats.server_status()
    assert (status["server"], status["healthy"], status["connections"]) == ("solo", True, 2)
    assert status["max_payload_bytes"] == 1024 * 1024
    assert isinstance(status["uptime_seconds"], int)
    assert 0 < status["jetstream"]["storage_bytes"] < status["jetstream"]["max_storage_bytes"]


def test_connections_by_state_and_sort(nats):
    worker, producer = nats.connections()["connections"]
    assert (worker["subs"], worker["msgs_to"], worker["bytes_to"]) == (2, 3, 15)
    assert (worker["msgs_from"], producer["name"]) == (0, "producer")
    assert column(nats.connections(sort="msgs_from")["connections"]) == ["producer", "worker"]
    [visitor] = nats.connections(state="closed", sort="stop")["connections"]
    assert (visitor["name"], visitor["reason"]) == ("visitor", "Client Closed")
    assert nats.connections(state="all")["total"] == 3


def test_the_server_accepts_every_offered_sort(nats, server):
    sorts = TOOLS["connections"].input_schema["properties"]["sort"]["enum"]
    if [int(part) for part in re.findall(r"\d+", server.read("varz")["version"])] < [2, 9, 17]:
        sorts = [sort for sort in sorts if sort != "rtt"]
        assert refusal(nats.connections, sort="rtt").kind == "invalid_arguments"
    assert {nats.connections(state="closed", sort=sort)["returned"] for sort in sorts} == {1}


def test_the_longest_idle_come_first(nats_server):
    async def speak_in_turn(clients):
        opened = {name: await clients.connect(nats_server, name=name) for name in "abc"}
        for name in "bca":
            await opened[name].publish("news")
            await opened[name].flush()

    nats = Nats.from_settings({"url": nats_server.url})
    with nats_clients() as clients:
        clients.run(speak_in_turn(clients))
        pages = [nats.connections(sort="idle", limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [column(page["connections"]) for page in pages] == [["b", "c"], ["a"], []]


def test_a_connection_is_found_by_cid_in_any_state(nats):
    for known in nats.connections(state="all")["connections"]:
        found = nats.connections(cid=known["cid"])
        assert (found["total"], column(found["connections"])) == (1, [known["name"]])
    assert nats.connections(cid=999_999)["total"] == 0


def test_subscriptions_hide_the_systems_own_unless_asked(nats):
    usual, everything = nats.subscriptions(), nats.subscriptions(include_system=True, limit=2)
    assert {"jobs.*", "alerts.>"} <= set(column(usual["subscriptions"], "subject"))
    assert "$SYS" not in column(usual["subscriptions"], "account")
    assert everything["total"] == usual["total"] + usual["system_hidden"] > usual["total"]
    assert (everything["returned"], everything["truncated"]) == (2, True)


def test_who_would_receive_a_subject(nats):
    [found] = nats.subscriptions(subject="jobs.resize", account="$G")["subscriptions"]
    assert (found["subject"], found["queue"], found["messages"]) == ("jobs.*", "pool", 3)
    assert column(nats.connections(cid=found["cid"])["connections"]) == ["worker"]
    assert nats.subscriptions(subject="nobody&limit=1")["total"] == 0
    assert nats.subscriptions(account="unknown")["total"] == 0
    assert refusal(nats.subscriptions, subject="jobs.*").kind == "invalid_arguments"


def test_more_subscriptions_than_are_read_is_said(nats, monkeypatch):
    assert "note" not in nats.subscriptions()
    for module in (api, integration):
        monkeypatch.setattr(module, "MAX_SCANNED", 5)
    assert "Only 5 subscriptions were read" in nats.subscriptions()["note"]


def test_streams(nats):
    result = nats.jetstream_streams()
    orders, wide = result["streams"]
    assert (result["total_messages"], orders["messages"], orders["consumers"]) == (20, 20, 3)
    assert (orders["max_age_seconds"], orders["max_messages"]) == (400 * 86_400, 1000)
    assert (len(wide["subjects"]), wide["subjects_total"]) == (10, 25)
    assert not {"max_bytes", "max_age_seconds", "last_message_at", "leader"} & wide.keys()
    assert nats.jetstream_streams(stream="WIDE", account="$G")["streams"] == [wide]


def test_backlog_counts_only_what_passes_the_filter(nats):
    consumers = nats.jetstream_consumers(stream="ORDERS")["consumers"]
    assert [(each["name"], each["backlog"], each["ack_pending"]) for each in consumers] == [
        ("everything", 20, 0),
        ("europe", 3, 1),
        ("asia", 0, 0),
    ]
    assert consumers[1]["filters"] == ["orders.eu"]


def test_a_push_consumer_says_that_nobody_listens(nats):
    [pusher] = nats.jetstream_consumers(stream="WIDE")["consumers"]
    assert (pusher["mode"], pusher["subscribed"]) == ("push", False)


@pytest.mark.parametrize("arguments", [{"stream": "orders"}, {"account": "unknown"}])
def test_an_unknown_name_points_to_the_tool_that_lists_them(nats, arguments):
    for method in (nats.jetstream_streams, nats.jetstream_consumers):
        error = refusal(method, **arguments)
        assert error.kind == "not_found"
        assert "jetstream_streams" in error.message


def test_a_lone_server_has_no_quorum_to_lose(nats):
    status = nats.cluster_status()
    assert (status["clustered"], status["jetstream"]) == (False, {"enabled": True})


def test_every_tool_through_the_gate_with_its_evidence(space, server):
    space.connect("nats", url=server.url)
    agent = space.agent()
    expected = {
        "server_status": "is healthy: up ",
        "connections": "Listed 2 of 2 open connections.",
        "subscriptions": "subscriptions on solo.",
        "jetstream_streams": "Listed 2 of 2 streams on solo, holding 20 messages",
        "jetstream_consumers": "ORDERS/everything has a backlog of 20.",
        "cluster_status": "solo is not in a cluster.",
    }
    assert expected.keys() == TOOLS.keys()
    for name, words in expected.items():
        call = agent.post(f"resolve/nats/{name}/").json()
        assert call["status"] == "succeeded", call
        assert words in call["evidence"]


def test_bad_arguments_through_the_gate(space, server):
    space.connect("nats", url=server.url)
    agent = space.agent()
    for arguments in ({"limit": 201}, {"limit": 0}, {"sort": "name"}, {"state": "any"}):
        assert agent.post("resolve/nats/connections/", json=arguments).status_code == 400
    for arguments in ({"sort": "stop"}, {"sort": "reason", "state": "all"}):
        error = agent.post("resolve/nats/connections/", json=arguments).json()["error"]
        assert error["kind"] == "invalid_arguments"
        assert 'state "closed"' in error["message"]


def test_every_tool_reads_and_is_described():
    for spec in TOOLS.values():
        assert spec.options.use_cases and not spec.options.writes
        assert "Returns: " in spec.description
        assert all(each["description"] for each in spec.input_schema["properties"].values())


def test_jetstream_being_off_is_an_answer(space, tmp_path):
    with NatsServer(tmp_path).running(jetstream=False) as server:
        connection = space.connect("nats", url=server.url)
        assert space.verify(connection).json()["detail"].endswith("JetStream off")
        agent = space.agent()
        calls = {name: agent.post(f"resolve/nats/{name}/").json() for name in TOOLS}
    for name in ("jetstream_streams", "jetstream_consumers"):
        assert calls[name]["result"]["jetstream_enabled"] is False
        assert calls[name]["evidence"] == "JetStream is not enabled on solo."
    for name in ("server_status", "cluster_status"):
        assert calls[name]["result"]["jetstream"] == {"enabled": False}


def test_a_clients_token_is_not_passed_on(tmp_path):
    with (
        NatsServer(tmp_path).running("--auth", "client-token") as server,
        nats_clients() as clients,
    ):
        clients.run(clients.connect(server, token="client-token"))
        result = Nats.from_settings({"url": server.url}).connections()
    assert result["total"] == 1
    assert "client-token" not in json.dumps(result)


def test_a_busy_server_is_paged_and_never_cut_by_the_host(space, nats_server):
    async def crowd(clients):
        for number in range(210):
            name = f"{number}-{'n' * 2000}"
            client = await clients.connect(nats_server, name=name)
            await client.subscribe(f"busy.{name}")
            js = client.jetstream(timeout=30)
            stream = f"S{number}-{'s' * 100}"
            await js.add_stream(name=stream, subjects=[f"kept.{name}"], storage="memory")
            await js.add_consumer(stream, durable_name="c" * 100)

    space.connect("nats", url=nats_server.url)
    agent = space.agent()
    with nats_clients() as clients:
        clients.run(crowd(clients))
        for tool in ("connections", "subscriptions", "jetstream_streams", "jetstream_consumers"):
            path, name = f"resolve/nats/{tool}/", tool.removeprefix("jetstream_")
            assert agent.post(path).json()["result"]["returned"] == 50
            rows, offset = [], 0
            while offset is not None:
                call = agent.post(path, json={"limit": 200, "offset": offset}).json()
                assert not call["truncated"]
                rows += call["result"][name]
                offset = call["result"].get("next_offset")
            assert len({json.dumps(row) for row in rows}) == call["result"]["total"] >= 210
