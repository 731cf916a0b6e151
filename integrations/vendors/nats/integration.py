"""The integration and its tools."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field

from integrations.sdk import (
    Check,
    InfrastructureMonitor,
    IntegrationError,
    Limit,
    Observation,
    tool,
)

from . import checks, cluster, evidence, jetstream, server
from .api import MAX_SCANNED, Api
from .pages import Json, page, row, window
from .replies import Jsz
from .settings import NatsSettings

Offset = Annotated[int, Field(ge=0, le=10_000_000)]
Name = Annotated[str, Field(max_length=255)]
Cid = Annotated[int, Field(ge=1, lt=2**53)]
State = Literal["open", "closed", "all"]
Sort = Literal[
    "cid",
    "start",
    "subs",
    "pending",
    "msgs_to",
    "msgs_from",
    "bytes_to",
    "bytes_from",
    "last",
    "idle",
    "uptime",
    "rtt",
    "stop",
    "reason",
]
_CLOSED_ONLY_SORTS = ("stop", "reason")
_CLIENTS_CHECKED = 2000


class Nats(InfrastructureMonitor):
    """Watch a server for slow consumers, backlogs and lost quorum. It changes nothing."""

    TYPE = INTEGRATION_TYPE_ID = "nats"
    NAME = "NATS"
    CONFIGURATION_ARGS: Any = NatsSettings
    SETUP_STEPS = (
        "Turn monitoring on: start the server with `-m 8222`, or set `http_port` or `https_port`. "
        "That port has no authentication, so keep it private or behind a proxy.",
        "Enter its address, such as `http://nats.example.com:8222`. The client port, usually "
        "4222, does not work.",
        "Press Test connection, and then Save.",
        "For a cluster, add a connection for each server, not one for a load balancer.",
    )

    def __init__(self) -> None:
        self.settings: NatsSettings = self.CONFIGURATION_ARGS
        self.api = Api(self.http, self.settings)

    def instance_name(self) -> str:
        return str(self.settings.url).partition("://")[2].rstrip("/")

    def verify(self) -> str:
        varz = self.api.varz()
        member = f"in cluster {varz.cluster.name}" if varz.cluster.name else "standalone"
        state = "on" if varz.jetstream.config else "off"
        return f"{varz.server_name}, NATS {varz.version}, {member}, JetStream {state}"

    def checks(self) -> list[Check]:
        api, varz = self.api, self.api.varz()

        def clients() -> Iterable[Observation]:
            fullest = api.connz("open", "pending", _CLIENTS_CHECKED, 0)
            closed = api.connz("closed", "stop", _CLIENTS_CHECKED, 0)
            return checks.slow_consumers(varz, fullest, closed)

        def consumers() -> Iterable[Observation]:
            return checks.backlogs(varz, api.streams(consumers=True), self.settings.backlog_limit)

        return [
            ("cluster", lambda: checks.quorum(varz, api.routez(), api.jsz())),
            ("clients", clients),
            ("consumers", consumers),
        ]

    @tool(
        writes=False,
        use_cases=["Is NATS up and healthy?", "Is the server near a connection or storage limit?"],
        evidence=evidence.server_status,
    )
    def server_status(self) -> Json:
        """Check this NATS server's health and load. Start here.

        Returns:
            Its name, version, health with the reason if bad, uptime, CPU, memory, connection and
            JetStream use with their limits, and traffic and slow consumers since it started.
        """
        return server.status(self.api.varz(), self.api.healthz())

    @tool(
        writes=False,
        use_cases=["Which clients are slow or busiest?", "Why was a client disconnected?"],
        evidence=evidence.connections,
    )
    def connections(
        self,
        state: State = "open",
        sort: Sort = "cid",
        cid: Cid | None = None,
        limit: Limit = 50,
        offset: Offset = 0,
    ) -> Json:
        """List the clients of this NATS server, open or recently closed.

        Args:
            state: Which connections to list.
            sort: Most first: subs, pending (bytes that the client has yet to take), msgs_to and
                bytes_to (sent to the client), msgs_from, bytes_from, idle, rtt (NATS 2.9.17 and
                later). Oldest first: cid, start. Shortest first: uptime. Latest activity first:
                last. Only with state "closed": stop (latest first), reason.
            cid: Return only this connection, whatever its state. The subscriptions tool gives
                the cid of each subscriber.
            limit: The most connections to return.
            offset: How many to skip. To continue, pass the last result's next_offset.

        Returns:
            The total, and for each connection its name, address, library, timings and traffic,
            with the time and reason if it closed.
        """
        if sort in _CLOSED_ONLY_SORTS and state != "closed":
            raise IntegrationError(
                "invalid_arguments",
                f'Only closed connections can be sorted by "{sort}". '
                'Pass state "closed", or choose another sort.',
            )
        if cid:
            rows = [server.connection_row(found) for found in self.api.connection(cid)]
            return {"state": "all"} | window("connections", rows, limit, offset)
        connz = self.api.connz(state, sort, limit, offset)
        rows = [server.connection_row(found) for found in connz.connections[:limit]]
        return {"state": state} | page("connections", rows, connz.total, offset)

    @tool(
        writes=False,
        use_cases=["Who would receive a message on this subject?", "Which subjects are busiest?"],
        evidence=evidence.subscriptions,
    )
    def subscriptions(
        self,
        subject: Name | None = None,
        account: Name | None = None,
        include_system: bool = False,
        limit: Limit = 50,
        offset: Offset = 0,
    ) -> Json:
        """List the subscriptions made on this NATS server, the busiest first.

        Args:
            subject: Only those that would receive a message published to this subject, such as
                orders.eu.created. It cannot contain wildcards.
            account: Only those in this account. Call subscriptions without it to see the names.
            include_system: Also list the system account's subscriptions, and those to reserved
                subjects, which start with $ or _R_.
            limit: The most subscriptions to return.
            offset: How many to skip. To continue, pass the last result's next_offset.

        Returns:
            The total, and for each its subject, queue group, account, messages delivered and
            cid, which the connections tool turns into a client.
        """
        varz = self.api.varz()
        found = self.api.subsz(subject, account).subscriptions_list
        shown = [each for each in found if include_system or not server.is_system(each, varz)]
        partial = f"Only {MAX_SCANNED:,} subscriptions were read. Give a subject or an account."
        return row(
            server=varz.server_name,
            subject=subject,
            system_hidden=len(found) - len(shown),
            note=partial if len(found) >= MAX_SCANNED else None,
        ) | window("subscriptions", server.subscription_rows(shown), limit, offset)

    @tool(
        writes=False,
        use_cases=["Which streams exist, and how large are they?", "Is a stream near its limits?"],
        evidence=evidence.jetstream_streams,
    )
    def jetstream_streams(
        self,
        stream: Name | None = None,
        account: Name | None = None,
        limit: Limit = 50,
        offset: Offset = 0,
    ) -> Json:
        """List the JetStream streams that this NATS server holds a copy of, the largest first.

        Args:
            stream: Only the stream of this name. Call jetstream_streams without it to see names.
            account: Only streams in this account. Call jetstream_streams without it to see names.
            limit: The most streams to return.
            offset: How many to skip. To continue, pass the last result's next_offset.

        Returns:
            Totals, and for each stream its subjects, messages, bytes, consumer count and limits
            (left out when unlimited). A replicated one has its leader, null if there is none.
        """
        name, jsz = self.api.varz().server_name, self.api.streams(account)
        if jsz.disabled:
            return _heading(name, jsz) | page("streams", [], 0)
        rows = jetstream.stream_rows(jetstream.select(jsz, account, stream), name)
        totals = {f"total_{key}": sum(each[key] for each in rows) for key in ("messages", "bytes")}
        return _heading(name, jsz) | totals | window("streams", rows, limit, offset)

    @tool(
        writes=False,
        use_cases=["Which consumers are falling behind?", "Are messages being redelivered?"],
        evidence=evidence.jetstream_consumers,
    )
    def jetstream_consumers(
        self,
        stream: Name | None = None,
        account: Name | None = None,
        limit: Limit = 50,
        offset: Offset = 0,
    ) -> Json:
        """List the JetStream consumers on this NATS server, the largest backlog first.

        Args:
            stream: Only consumers of this stream. jetstream_streams lists the names.
            account: Only consumers in this account. jetstream_streams gives each stream's account.
            limit: The most consumers to return.
            offset: How many to skip. To continue, pass the last result's next_offset.

        Returns:
            The total, and for each consumer its filters, backlog (matching messages not yet
            delivered), ack_pending (delivered, not yet acknowledged) and redeliveries. A null
            backlog is unknown, not zero: only the server named as its leader counts it.
        """
        name, jsz = self.api.varz().server_name, self.api.streams(account, consumers=True)
        if jsz.disabled:
            return _heading(name, jsz) | page("consumers", [], 0)
        rows = jetstream.consumer_rows(jetstream.select(jsz, account, stream), name)
        unknown = {"unknown_backlogs": sum(each["backlog"] is None for each in rows)}
        return _heading(name, jsz) | unknown | window("consumers", rows, limit, offset)

    @tool(
        writes=False,
        use_cases=["Does the cluster have quorum?", "Which server leads, and is any missing?"],
        evidence=evidence.cluster_status,
    )
    def cluster_status(self) -> Json:
        """Check the cluster as this NATS server sees it.

        Returns:
            The peers that it is connected to, and for clustered JetStream whether quorum is "ok"
            or "lost" and why, the leader and this server's role. Only the leader also reports
            how each follower is doing.
        """
        return cluster.status(self.api.varz(), self.api.routez(), self.api.jsz())


def _heading(name: str, jsz: Jsz) -> Json:
    note = None
    if jsz.disabled:
        note = "JetStream is not enabled on this server, so it has no streams or consumers."
    elif jsz.meta_cluster:
        note = "Only what this server holds is listed. Others in its cluster may hold more."
    return row(server=name, jetstream_enabled=not jsz.disabled, note=note)
