"""Shaping what a server says of itself, its connections and its subscriptions. No I/O."""

from .pages import Json, row
from .replies import Connection, Healthz, Subscription, Varz


def status(varz: Varz, health: Healthz) -> Json:
    return row(
        server=varz.server_name,
        version=varz.version,
        healthy=health.status == "ok",
        health_error=health.error,
        cluster=varz.cluster.name,
        uptime_seconds=varz.uptime,
        cpu_percent=varz.cpu,
        cores=varz.cores,
        memory_bytes=varz.mem,
        connections=varz.connections,
        max_connections=varz.max_connections,
        subscriptions=varz.subscriptions,
        max_payload_bytes=varz.max_payload,
        since_start=row(
            connections=varz.total_connections,
            slow_consumers=varz.slow_consumers,
            messages_in=varz.in_msgs,
            messages_out=varz.out_msgs,
            bytes_in=varz.in_bytes,
            bytes_out=varz.out_bytes,
        ),
        jetstream=_jetstream(varz),
    )


def _jetstream(varz: Varz) -> Json:
    limits, usage = varz.jetstream.config, varz.jetstream.stats
    if limits is None:
        return {"enabled": False}
    return row(
        enabled=True,
        memory_bytes=usage.memory,
        max_memory_bytes=limits.max_memory,
        storage_bytes=usage.storage,
        max_storage_bytes=limits.max_storage,
    )


def connection_row(connection: Connection) -> Json:
    host = f"[{connection.ip}]" if ":" in connection.ip else connection.ip
    # The counters are named after the sorts, which also says which way the traffic went.
    return row(
        cid=connection.cid,
        name=connection.name,
        account=connection.account,
        address=host and f"{host}:{connection.port}",
        client=f"{connection.lang} {connection.version}".strip(),
        uptime_seconds=connection.uptime,
        idle_seconds=connection.idle,
        rtt_seconds=connection.rtt,
        subs=connection.subscriptions,
        pending_bytes=connection.pending_bytes,
        msgs_to=connection.out_msgs,
        msgs_from=connection.in_msgs,
        bytes_to=connection.out_bytes,
        bytes_from=connection.in_bytes,
        closed_at=connection.stop,
        reason=connection.reason,
    )


def is_system(subscription: Subscription, varz: Varz) -> bool:
    in_system_account = bool(varz.system_account) and subscription.account == varz.system_account
    return in_system_account or subscription.subject.startswith(("$", "_R_."))


def subscription_rows(subscriptions: list[Subscription]) -> list[Json]:
    """The busiest first."""
    return [
        row(subject=s.subject, queue=s.qgroup, account=s.account, cid=s.cid, messages=s.msgs)
        for s in sorted(subscriptions, key=lambda s: (-s.msgs, s.account, s.subject, s.cid))
    ]
