"""Shaping a server's view of its cluster, and judging quorum. No I/O."""

from .pages import MAX_CHARACTERS, Json, page, row
from .replies import Jsz, MetaGroup, Replica, Route, Routez, Varz

MAX_SERVERS = 100


def status(varz: Varz, routez: Routez, jsz: Jsz) -> Json:
    peers = _peer_rows(routez.routes)
    return row(
        server=varz.server_name,
        clustered=bool(varz.cluster.name or peers),
        cluster=varz.cluster.name,
        gateway=varz.gateway.name,
        leaf_nodes=varz.leafnodes,
        peers=_servers(peers),
        jetstream=_jetstream(varz, jsz, len(peers)),
    )


def _servers(rows: list[Json]) -> Json:
    # A result holds two of these lists, and neither can be paged through.
    listed = page("servers", rows[:MAX_SERVERS], len(rows), room=MAX_CHARACTERS // 3)
    listed.pop("next_offset", None)
    return listed


def _peer_rows(routes: list[Route]) -> list[Json]:
    # From 2.10 on, there are several routes to each peer.
    pools: dict[str, list[Route]] = {}
    for route in sorted(routes, key=lambda route: (route.remote_name, route.remote_id)):
        pools.setdefault(route.remote_id, []).append(route)
    return [
        row(
            name=pool[0].remote_name or peer_id,
            ip=pool[0].ip,
            rtt_seconds=max((route.rtt for route in pool if route.rtt is not None), default=None),
            pending_bytes=sum(route.pending_size for route in pool),
        )
        for peer_id, pool in pools.items()
    ]


def _jetstream(varz: Varz, jsz: Jsz, peers: int) -> Json:
    meta = jsz.meta_cluster
    if jsz.disabled or meta is None:
        return {"enabled": not jsz.disabled}
    problem = quorum_problem(varz, meta, peers)
    leads = meta.leader == varz.server_name
    return row(
        enabled=True,
        quorum="lost" if problem else "ok",
        problem=problem,
        size=meta.cluster_size,
        needed=_needed(meta),
        role="leader" if leads else "follower" if meta.leader else "leaderless",
        leader=meta.leader,
        # A follower lists no replicas, or lists them without knowing how they are.
        followers=_servers([_follower_row(peer) for peer in meta.replicas]) if leads else None,
    )


def _follower_row(peer: Replica) -> Json:
    return row(
        name=peer.name,
        online=not peer.offline,
        current=peer.current and not peer.offline,
        lag=peer.lag,
        last_seen_seconds=peer.active or None,
    )


def quorum_problem(varz: Varz, meta: MetaGroup, peers: int) -> str | None:
    """Why JetStream has no quorum as this server sees it, given how many peers it has routes to."""
    # A leader is still named for up to 20 seconds after its majority has gone, so count as well.
    counts = []
    if not varz.gateway.name and not varz.leafnodes:  # Those can link members without a route.
        counts.append(1 + peers)
    if meta.leader == varz.server_name:
        counts.append(1 + sum(not peer.offline for peer in meta.replicas))
    if counts and min(counts) < _needed(meta):
        return (
            f"Only {min(counts)} of {meta.cluster_size} JetStream servers can be reached from "
            f"here, and {_needed(meta)} are needed."
        )
    if not meta.leader:
        return "JetStream has no leader. If an election is under way, it takes a few seconds."
    return None


def _needed(meta: MetaGroup) -> int:
    return meta.quorum_needed or meta.cluster_size // 2 + 1
