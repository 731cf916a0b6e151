"""The tools against three real servers, as they fail one after another."""

import asyncio

import pytest
from nats.js.errors import APIError

from integrations.vendors.nats import Nats, evidence
from tests.servers.nats import nats_clients
from tests.servers.processes import wait_until


async def fill(clients, server):
    js = (await clients.connect(server, name="producer")).jetstream(timeout=20)
    # The leader can place three replicas only once it has heard what storage each peer has.
    for attempts_left in reversed(range(100)):
        try:
            await js.add_stream(name="ORDERS", subjects=["orders.>"], num_replicas=3)
            break
        except APIError:
            assert attempts_left
            await asyncio.sleep(0.2)
    for number in range(20):
        await js.publish("orders.us" if number % 4 else "orders.eu", b"order")
    for message in await (await js.pull_subscribe("orders.eu", "europe")).fetch(2, timeout=20):
        await message.ack_sync(timeout=20)


@pytest.fixture
def nodes(nats_cluster):
    """The leader first. Each has `tools`, the integration pointed at it."""
    with nats_clients() as clients:
        clients.run(fill(clients, nats_cluster[0]))
    for server in nats_cluster:
        server.tools = Nats.from_settings({"url": server.url})
    leader = nats_cluster[0].read("jsz")["meta_cluster"]["leader"]
    return sorted(nats_cluster, key=lambda server: server.name != leader)


def quorum(server):
    return server.tools.cluster_status()["jetstream"]


def test_every_server_of_a_healthy_cluster(nodes):
    for server in nodes:
        tools = server.tools
        assert "in cluster c1" in tools.verify()
        wait_until(lambda tools=tools: tools.server_status()["healthy"])
        wait_until(lambda tools=tools: tools.jetstream_streams()["total_messages"] == 20)
        [stream] = tools.jetstream_streams()["streams"]
        assert stream["replicas"] == 3
        assert stream["leader"] in ("n1", "n2", "n3")
        status = tools.cluster_status()
        assert (status["cluster"], status["peers"]["total"]) == ("c1", 2)
        assert evidence.cluster_status(status).endswith(f"has quorum, led by {nodes[0].name}.")

    leader, *followers = map(quorum, nodes)
    assert (leader["role"], leader["size"], leader["needed"]) == ("leader", 3, 2)
    assert [peer["online"] for peer in leader["followers"]["servers"]] == [True, True]
    assert [(each["role"], "followers" in each) for each in followers] == [("follower", False)] * 2

    results = {server.name: server.tools.jetstream_consumers() for server in nodes}
    [counting] = [name for name, result in results.items() if not result["unknown_backlogs"]]
    assert results.pop(counting)["consumers"][0]["backlog"] == 3
    for result in results.values():
        [consumer] = result["consumers"]
        assert (consumer["backlog"], consumer["leader"]) == (None, counting)
        assert "not known here" in evidence.jetstream_consumers(result)


def test_a_leader_keeps_quorum_with_one_follower_and_loses_it_with_none(nodes):
    leader, second, third = nodes
    third.kill()
    wait_until(lambda: leader.tools.cluster_status()["peers"]["total"] == 1)
    assert quorum(leader)["quorum"] == quorum(second)["quorum"] == "ok"
    wait_until(lambda: not all(peer["current"] for peer in quorum(leader)["followers"]["servers"]))
    second.kill()
    wait_until(lambda: leader.tools.cluster_status()["peers"]["total"] == 0)
    assert quorum(leader)["quorum"] == "lost"


def test_every_tool_answers_on_a_follower_that_is_left_alone(nodes, space):
    *others, survivor = nodes
    tools = survivor.tools
    space.connect("nats", url=survivor.url)
    wait_until(lambda: tools.jetstream_streams()["total_messages"] == 20)
    wait_until(lambda: tools.jetstream_consumers()["total"])
    for server in others:
        server.kill()
    wait_until(lambda: tools.cluster_status()["peers"]["total"] == 0)
    call = space.agent().post("resolve/nats/cluster_status/").json()
    assert call["result"]["jetstream"]["quorum"] == "lost"
    assert "Quorum is lost. Only 1 of 3" in call["evidence"]

    wait_until(lambda: quorum(survivor)["role"] == "leaderless", 60)
    status = tools.server_status()
    assert not status["healthy"]
    assert "leader" in status["health_error"]
    wait_until(lambda: tools.jetstream_streams()["streams"][0]["leader"] is None, 60)
    wait_until(lambda: tools.jetstream_consumers()["consumers"][0]["backlog"] is None, 60)
    with nats_clients() as clients:
        client = clients.run(clients.connect(survivor, name="latecomer"))
        clients.run(client.subscribe("news"))
        wait_until(lambda: tools.subscriptions(subject="news")["total"] == 1)
        assert [each["name"] for each in tools.connections()["connections"]] == ["latecomer"]
