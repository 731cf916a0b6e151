"""A server's replies as inventory and conditions. No I/O."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from integrations.sdk import Condition, Observation, Unobserved, inventory_record

from . import cluster, jetstream, server
from .replies import Connection, Connz, Jsz, Routez, Varz

# A dropped client is an event. It counts as a condition for this long, so that a run sees it.
DROPPED_FOR = timedelta(minutes=15)

_STREAM_FACTS = ("subjects", "storage", "retention", "replicas", "max_messages", "max_bytes")


def quorum(varz: Varz, routez: Routez, jsz: Jsz) -> Iterator[Observation]:
    status, name = cluster.status(varz, routez, jsz), varz.server_name
    yield inventory_record("Server", name, status | {"version": varz.version}, "version", "cluster")
    if status["jetstream"].get("quorum") == "lost":
        summary = f"JetStream has lost quorum, as {name} sees it"
        target = varz.cluster.name or name
        yield Condition("quorum_lost", target, summary, "", "critical", status["jetstream"])


def backlogs(varz: Varz, jsz: Jsz, limit: int) -> Iterator[Observation]:
    held = jetstream.select(jsz)
    for stream in jetstream.stream_rows(held, varz.server_name):
        yield inventory_record(
            "Stream", "{account}/{name}".format_map(stream), stream, *_STREAM_FACTS
        )
    for consumer in jetstream.consumer_rows(held, varz.server_name):
        name, backlog = "{account}/{stream}/{name}".format_map(consumer), consumer["backlog"]
        if consumer["durable"]:
            yield inventory_record("Consumer", name, consumer, "filters", "mode")
        if backlog is None:
            yield Unobserved(name)
        elif backlog >= limit:
            summary = f"{consumer['stream']}/{consumer['name']} has a backlog of {backlog:,}"
            yield Condition("consumer_backlog", name, summary, evidence=consumer)


def slow_consumers(varz: Varz, fullest: Connz, closed: Connz) -> Iterator[Observation]:
    """`fullest` is sorted by pending bytes, and `closed` by the latest end."""
    behind = [c for c in fullest.connections if 0 < varz.max_pending <= c.pending_bytes * 2]
    recent = [
        c for c in closed.connections if closed.now - datetime.fromisoformat(c.stop) < DROPPED_FOR
    ]
    for client in recent:
        if client.reason.startswith("Slow Consumer"):
            yield _slow(client, "was dropped for reading too slowly")
    for client in behind:
        yield _slow(client, "is close to being dropped for reading too slowly")
    for found, read in ((behind, fullest), (recent, closed)):
        if len(found) == len(read.connections) < read.total:
            yield Unobserved()  # The list was cut where there may be more.


def _slow(client: Connection, problem: str) -> Condition:
    # Not its cid or port, which change each time it reconnects.
    name = client.name or client.ip
    target = f"{client.account}/{name}" if client.account else name
    evidence = server.connection_row(client)
    return Condition("slow_consumer", target, f"The client {name} {problem}", evidence=evidence)
