"""Tool calls through `tidegate serve`, beside its peers.

Tidegate runs with its defaults, so keys, grants, validation, redaction and audit are on.
"""

import argparse
import statistics

from tests.servers.postgres import postgres_cluster

from . import servers
from .load import LEGACY, Request, burst, compare, mcp_call

ITEM = {"id": 7}
AT_ONCE = 200


def report(work, targets=None):
    """The first is the one that the others are held against."""
    results = compare(work)
    peer = next(iter(results.values()))
    for name, result in results.items():
        ratio, target = result.rate / peer.rate, (targets or {}).get(name)
        line = f"{name:<34}{result.rate:>6.0f} calls/s{ratio:>7.2f} x   p99{result.p99_ms:>5.0f} ms"
        if target:
            is_met = ratio >= target and result.p99_ms <= peer.p99_ms
            line += f"   target {target} x: {'met' if is_met else 'MISSED'}"
        print(line)
    print(flush=True)


def over_rest(shop):
    return shop.rest("tools/items_get_item/", ITEM)


def openapi(upstream, shop):
    with servers.fastmcp("openapi", upstream) as peer:
        work = {
            "FastMCP.from_openapi": mcp_call(f"{peer}/mcp", "get_item", ITEM),
            "Tidegate, REST": over_rest(shop),
            "Tidegate, MCP": shop.mcp("items_get_item", ITEM),
        }
        report(work, {"Tidegate, REST": 3, "Tidegate, MCP": 2})
        work = {
            f"FastMCP, a client of {LEGACY}": mcp_call(f"{peer}/mcp", "get_item", ITEM, {}, LEGACY),
            f"Tidegate, a client of {LEGACY}": shop.mcp("items_get_item", ITEM, LEGACY),
        }
        report(work)


def proxy(upstream, shop):
    with servers.fastmcp("proxy", upstream) as peer:
        work = {
            "FastMCP's proxy": mcp_call(f"{peer}/mcp", "get_item", ITEM),
            "Tidegate, an MCP server's tool": shop.mcp("remote_get_item", ITEM),
        }
        report(work, {"Tidegate, an MCP server's tool": 1.5})


def resolve(upstream, shop):
    with servers.stock_drf(upstream) as peer:
        for name, route, body, expected in [
            ("resolve", "resolve/stock/", None, b"Store"),
            ("call a plain tool", "resolve/stock/item/", ITEM, b"Anchor"),
        ]:
            stock = Request(f"{peer}/shop/{route}", body, {"Authorization": "Bearer key"}, expected)
            ours = shop.rest(route, body, expected=expected)
            report({f"DRF, {name}": stock, f"Tidegate, {name}": ours}, {f"Tidegate, {name}": 2})


def slow(upstream, shop):
    for kind in ("plain", "async"):
        request = shop.rest(f"tools/store_slow_{kind}/", {})
        first, *later = [burst(request, AT_ONCE) for _ in range(4)]
        print(
            f"{AT_ONCE} {kind} calls that take 1 s: {first:.2f} s the first time, then "
            f"{statistics.median(later):.2f} s   target 1.5 s: "
            + ("met" if max(first, *later) <= 1.5 else "MISSED")
        )
    print(flush=True)


def grown(upstream, shop):
    with (
        servers.tidegate(upstream, "--workers", 2) as two,
        postgres_cluster() as cluster,
        cluster.running(),
        servers.tidegate(upstream, env={"TIDEGATE_DATABASE_URL": cluster.url}) as postgres,
    ):
        shops = {"one process": shop, "two processes": two, "PostgreSQL": postgres}
        report({f"REST, {name}": over_rest(each) for name, each in shops.items()})


def contextforge(upstream, shop):
    with servers.contextforge(upstream) as (peer, headers):
        work = {
            "ContextForge": mcp_call(f"{peer}/mcp", "get-item", ITEM, headers, LEGACY),
            "Tidegate, the same client": shop.mcp("items_get_item", ITEM, LEGACY),
        }
        report(work)


PARTS = {part.__name__: part for part in (openapi, proxy, resolve, slow, grown, contextforge)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    chosen = parser.parse_args().only
    with servers.upstream() as upstream, servers.tidegate(upstream) as shop:
        for name in chosen:
            PARTS[name](upstream, shop)


if __name__ == "__main__":
    main()
