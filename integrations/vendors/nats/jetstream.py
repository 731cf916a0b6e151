"""Shaping streams and consumers. No I/O."""

from integrations.sdk import IntegrationError

from .pages import Json, inner_list, row
from .replies import Consumer, Group, Jsz, Stream

Held = tuple[str, Stream]  # A stream's name is unique only within its account.


def select(jsz: Jsz, account: str | None = None, stream: str | None = None) -> list[Held]:
    # Asked for an account that it does not know, the server answers with all of them.
    accounts = [found for found in jsz.account_details if not account or found.id == account]
    held = [
        (owner.id, found)
        for owner in accounts
        for found in owner.stream_detail
        if not stream or found.name == stream
    ]
    if account and not accounts:
        raise _missing(f"JetStream account {account!r}", jsz)
    if stream and not held:
        raise _missing(f"stream {stream!r}" + (f" in {account!r}" if account else ""), jsz)
    return held


def _missing(what: str, jsz: Jsz) -> IntegrationError:
    elsewhere = " Another server of the cluster may hold it." if jsz.meta_cluster else ""
    return IntegrationError(
        "not_found",
        f"This server has no {what}. Call jetstream_streams without filters to see the names, "
        f"which are case-sensitive.{elsewhere}",
    )


def stream_rows(held: list[Held], server: str) -> list[Json]:
    """The largest first."""
    ordered = sorted(held, key=lambda pair: (-pair[1].state.bytes, pair[0], pair[1].name))
    return [_stream_row(account, stream, server) for account, stream in ordered]


def _stream_row(account: str, stream: Stream, server: str) -> Json:
    config, state = stream.config, stream.state
    shaped = row(
        name=stream.name,
        account=account,
        **inner_list("subjects", config.subjects),
        messages=state.messages,
        bytes=state.bytes,
        first_seq=state.first_seq,
        last_seq=state.last_seq,
        last_message_at=state.last_ts if state.messages else None,
        consumers=state.consumer_count,
        storage=config.storage,
        retention=config.retention,
        max_messages=config.max_msgs,
        max_bytes=config.max_bytes,
        max_age_seconds=config.max_age or None,
    )
    if config.num_replicas > 1:
        shaped |= {"replicas": config.num_replicas} | _leadership(stream.cluster or Group(), server)
    return shaped


def _leadership(group: Group, server: str) -> Json:
    if group.leader != server:
        return {"leader": group.leader or None}
    behind = [peer.name for peer in group.replicas if peer.offline or not peer.current]
    return row(leader=server, **inner_list("replicas_behind", behind))


def consumer_rows(held: list[Held], server: str) -> list[Json]:
    """The largest backlog first, and unknown ones last."""
    rows = [
        _consumer_row(account, stream, consumer, server)
        for account, stream in held
        for consumer in stream.consumer_detail
    ]
    return sorted(rows, key=_urgency)


def _urgency(consumer: Json) -> tuple[object, ...]:
    backlog = -1 if consumer["backlog"] is None else consumer["backlog"]
    names = [consumer.get(field, "") for field in ("account", "stream", "name")]
    return -backlog, -consumer.get("ack_pending", 0), *names


def _consumer_row(account: str, stream: Stream, consumer: Consumer, server: str) -> Json:
    config, group = consumer.config, consumer.cluster
    filters = [config.filter_subject] if config.filter_subject else config.filter_subjects
    is_push = bool(config.deliver_subject)
    shaped = row(
        name=consumer.name,
        stream=stream.name,
        account=account,
        **inner_list("filters", filters),
        mode="push" if is_push else "pull",
        durable=bool(config.durable_name),
        paused=consumer.paused or None,
        ack_wait_seconds=config.ack_wait,
        max_ack_pending=config.max_ack_pending,
    )
    if group and group.leader != server:
        # Only the leader keeps count. A follower's figure is stale, or zero, by version.
        return shaped | {"backlog": None, "leader": group.leader or None}
    return shaped | row(
        # Not the distance to the stream's last sequence, which would also count messages that
        # were deleted or that the filters pass over.
        backlog=consumer.num_pending,
        ack_pending=consumer.num_ack_pending,
        redelivered=consumer.num_redelivered,
        waiting_pulls=None if is_push else consumer.num_waiting,
        subscribed=consumer.push_bound if is_push else None,
    )
