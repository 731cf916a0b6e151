"""Calls, search, pages and list routes with 10,000 connections and a million calls and records.

Two installations run side by side. One stays empty for the calls, and then gets a full first page
of everything.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from tests.crowd_routes import API, PAGES
from tests.servers.postgres import postgres_cluster

from . import servers
from .load import compare

PLUGINS = "benchmarks.stock_plugin.Store,tests.offline,tests.lookout"
ITEM = {"id": 7}
ROUNDS = 7
CHANGES = 41


def verdict(ratio, target):
    return f"{ratio:>7.2f} x   target {target} x: {'met' if ratio <= target else 'MISSED'}"


def inside(shop, part):
    """Run a part of `scale_inside` with that installation's settings."""
    command = [sys.executable, "-m", "benchmarks.scale_inside", part]
    env = shop.server.env | {"DJANGO_SETTINGS_MODULE": "project.settings"}
    return json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout)


@contextmanager
def installation(upstream, on_postgres):
    env = {"TIDEGATE_INTEGRATION_PLUGINS": PLUGINS}
    with ExitStack() as stack:
        if on_postgres:
            cluster = stack.enter_context(postgres_cluster())
            env["TIDEGATE_DATABASE_URL"] = stack.enter_context(cluster.running()).url
        yield stack.enter_context(servers.tidegate(upstream, env=env))


@contextmanager
def visitor(shop):
    """A client with the administrator's session for the pages, and their key for the API."""
    server = shop.server
    with server.client() as client:
        client.base_url = server.url
        client.get("/login/")
        account = {"username": server.username, "password": server.password}
        token = {"csrfmiddlewaretoken": client.cookies["tidegate_csrf"]}
        assert client.post("/login/", data=account | token).is_redirect
        yield client


def milliseconds(client, path, expected, body=None, headers=None):
    started = time.perf_counter()
    reply = client.request("POST" if body else "GET", path, json=body, headers=headers)
    elapsed = time.perf_counter() - started
    assert reply.status_code == 200 and expected in reply.text, (path, reply, reply.text[:500])
    return elapsed * 1000


def medians(rounds):
    """A first round only warms up."""
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def calls(shops, clients):
    """The connection that is called is older than all the others."""
    print(f"{'':<52}{'empty':>11}{'large':>11}")
    for name, route, body, expected in [
        ("resolve", "resolve/stock/", None, "Store"),
        ("call by type", "resolve/stock/item/", ITEM, "Anchor"),
        ("call by name", "tools/store_item/", ITEM, "Anchor"),
    ]:
        requests = [shop.rest(route, body, expected=expected.encode()) for shop in shops]
        empty, large = (each.rate for each in compare(dict(enumerate(requests))).values())
        print(f"{name:<52}{empty:>9.0f}/s{large:>9.0f}/s{verdict(empty / large, 1.2)}")
        pairs = list(zip(clients, requests, strict=True))
        empty, large = medians([[after_change(*pair, n) for pair in pairs] for n in range(CHANGES)])
        name += ", first after a change"
        print(f"{name:<52}{empty:>8.1f} ms{large:>8.1f} ms{verdict(large / empty, 1.2)}")
    print(flush=True)


def after_change(client, request, number):
    """Renaming an agent changes the revision, which drops every toolbox."""
    renamed = {"name": f"Shopper {number}"}
    client.patch("/api/v1/data-sets/shop/agents/1/", json=renamed).raise_for_status()
    expected = request.expected.decode()
    return milliseconds(client, request.url, expected, request.body, request.headers)


def search(shop, client):
    print(f"{'':<52}{'database':>11}{'service':>11}")
    for word, (own, service) in inside(shop, "search").items():
        paths = [
            f"/api/v1/data-sets/shop/records/?limit=20&q={word}",
            f"/data-sets/shop/records/?q={word}",
        ]
        rest, page = medians([[milliseconds(client, p, "usual") for p in paths] for _ in "1234"])
        print(
            f"{f'search, a {word} word':<52}{own * 1000:>8.1f} ms{service * 1000:>8.1f} ms"
            f"{verdict(service / own, 2)}   REST {rest:.0f} ms, page {page:.0f} ms"
        )
    print(flush=True)


def lists(clients, ids):
    print(f"{'':<52}{'small':>11}{'large':>11}")
    for kind, under, routes in [("page", "", PAGES), ("REST", "/api/v1", API)]:
        for route, expected in routes.items():
            if route.startswith("calls/"):
                expected = expected.replace("read", "item")  # The newest calls are our own.
            paths = [f"{under}/data-sets/shop/{route.format(**each)}" for each in ids]
            pairs = list(zip(clients, paths, strict=True))
            rounds = [[milliseconds(*pair, expected) for pair in pairs] for _ in range(ROUNDS + 1)]
            small, large = medians(rounds)
            name = f"{kind} {route or 'overview'}"
            print(
                f"{name:<52}{small:>8.1f} ms{large:>8.1f} ms{verdict(large / small, 3)}", flush=True
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="instead of SQLite")
    on_postgres = parser.parse_args().postgres
    with ExitStack() as stack:
        upstream = stack.enter_context(servers.upstream())
        shops = [stack.enter_context(installation(upstream, on_postgres)) for _ in range(2)]
        clients = [stack.enter_context(visitor(shop)) for shop in shops]
        large = inside(shops[1], "large")
        calls(shops, clients)
        search(shops[1], clients[1])
        lists(clients, [inside(shops[0], "small"), large])


if __name__ == "__main__":
    main()
