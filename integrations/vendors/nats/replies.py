"""The parts of the monitoring API's replies that are used, with their units normalised.

A field has a default where the server leaves out empty values, or where older versions lack it.
"""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from . import units

MAX_TEXT = 256  # One more than the longest name of a stream or consumer.


def _clip(text: str) -> str:
    return text if len(text) <= MAX_TEXT else text[: MAX_TEXT - 1] + "…"


Text = Annotated[str, AfterValidator(_clip)]
Seconds = Annotated[int | float | None, BeforeValidator(units.seconds)]
Limit = Annotated[int | None, AfterValidator(lambda value: units.limit(value or 0))]


class Named(BaseModel):
    name: Text = ""


class JetStreamLimits(BaseModel):
    max_memory: Limit = None
    max_storage: Limit = None


class JetStreamUsage(BaseModel):
    memory: int = 0
    storage: int = 0


class JetStreamSummary(BaseModel):
    config: JetStreamLimits | None = None
    stats: JetStreamUsage = JetStreamUsage()


class Varz(BaseModel):
    server_id: Text
    server_name: Text
    version: Text
    uptime: Seconds = None
    cpu: float = 0
    cores: int = 0
    mem: int = 0
    connections: int = 0
    total_connections: int = 0
    max_connections: Limit = None
    max_payload: Limit = None
    max_pending: int = 0
    subscriptions: int = 0
    slow_consumers: int = 0
    in_msgs: int = 0
    out_msgs: int = 0
    in_bytes: int = 0
    out_bytes: int = 0
    leafnodes: int = 0
    system_account: Text = ""
    cluster: Named = Named()
    gateway: Named = Named()
    jetstream: JetStreamSummary = JetStreamSummary()


class Healthz(BaseModel):
    status: Text
    error: Text = ""


class Connection(BaseModel):
    # `authorized_user` is never read: for a client that signs in with a token, 2.9 shows the token.
    cid: int
    name: Text = ""
    account: Text = ""
    ip: Text = ""
    port: int = 0
    lang: Text = ""
    version: Text = ""
    uptime: Seconds = None
    idle: Seconds = None
    rtt: Seconds = None
    subscriptions: int = 0
    pending_bytes: int = 0
    in_msgs: int = 0
    out_msgs: int = 0
    in_bytes: int = 0
    out_bytes: int = 0
    stop: Text = ""
    reason: Text = ""


class Connz(BaseModel):
    server_id: Text
    now: datetime = Field(default_factory=lambda: datetime.now(UTC))
    total: int
    connections: list[Connection]


class Subscription(BaseModel):
    subject: Text
    qgroup: Text = ""
    account: Text = ""
    cid: int
    msgs: int = 0


class Subsz(BaseModel):
    num_subscriptions: int
    subscriptions_list: list[Subscription] = []


class Route(BaseModel):
    remote_id: Text
    remote_name: Text = ""
    ip: Text = ""
    rtt: Seconds = None
    pending_size: int = 0


class Routez(BaseModel):
    routes: list[Route]


class Replica(BaseModel):
    name: Text
    current: bool = False
    offline: bool = False
    lag: int = 0
    active: Seconds = None


class Group(BaseModel):
    """A Raft group. What it says of its replicas is reliable only on its leader."""

    leader: Text = ""
    replicas: list[Replica] = []


class MetaGroup(Group):
    cluster_size: int
    quorum_needed: int = 0


class ConsumerConfig(BaseModel):
    durable_name: Text = ""
    deliver_subject: Text = ""
    filter_subject: Text = ""
    filter_subjects: list[Text] = []
    ack_wait: Seconds = None
    max_ack_pending: Limit = None


class Consumer(BaseModel):
    name: Text
    config: ConsumerConfig = ConsumerConfig()
    cluster: Group | None = None
    num_pending: int
    num_ack_pending: int = 0
    num_redelivered: int = 0
    num_waiting: int = 0
    push_bound: bool = False
    paused: bool = False


class StreamConfig(BaseModel):
    subjects: list[Text] = []
    retention: Text = ""
    storage: Text = ""
    num_replicas: int = 1
    max_msgs: Limit = None
    max_bytes: Limit = None
    max_age: Seconds = None


class StreamState(BaseModel):
    messages: int
    bytes: int
    first_seq: int = 0
    last_seq: int = 0
    last_ts: Text = ""
    consumer_count: int = 0


class Stream(BaseModel):
    name: Text
    config: StreamConfig = StreamConfig()
    state: StreamState
    cluster: Group | None = None
    consumer_detail: list[Consumer] = []


class Account(BaseModel):
    id: Text  # What the other endpoints call the account. Its `name` may be only a label.
    stream_detail: list[Stream] = []


class Jsz(BaseModel):
    server_id: Text
    disabled: bool = False
    meta_cluster: MetaGroup | None = None
    account_details: list[Account] = []
