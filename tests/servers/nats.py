"""Real NATS servers on loopback, alone or as a cluster, and clients to fill them."""

import asyncio
import threading
from contextlib import ExitStack, contextmanager

import httpx
import nats
import pytest

from tests.servers.processes import answers, free_port, require, running, wait_until


class NatsServer:
    """It runs inside `running()`, as `process`. `url` is its monitoring port."""

    def __init__(self, folder, name="solo"):
        self.folder, self.name = folder / name, name
        self.folder.mkdir()
        self.client_port, self.route_port, self.monitoring_port = (free_port() for _ in range(3))
        self.url = f"http://127.0.0.1:{self.monitoring_port}"

    @contextmanager
    def running(self, *options, jetstream=True):
        command = [require("nats-server"), "-a", "127.0.0.1", "-n", self.name, *options]
        command += ["-p", self.client_port, "-m", self.monitoring_port]
        command += ["-js", "-sd", self.folder] if jetstream else []
        log = self.folder / "server.log"
        with running(command, log, lambda: "Server is ready" in log.read_text()) as self.process:
            yield self

    def read(self, endpoint, **query):
        return httpx.get(f"{self.url}/{endpoint}", params=query, trust_env=False).json()

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def cluster_of_three(folder):
    servers = [NatsServer(folder, f"n{number}") for number in (1, 2, 3)]
    routes = [f"nats://127.0.0.1:{server.route_port}" for server in servers]

    def has_formed():
        groups = [server.read("jsz")["meta_cluster"] for server in servers]
        led = [g for s, g in zip(servers, groups, strict=True) if g.get("leader") == s.name]
        current = [peer for group in led for peer in group.get("replicas", []) if peer["current"]]
        return len(current) == 2 and all(answers(f"{server.url}/healthz") for server in servers)

    with ExitStack() as stack:
        for server, route in zip(servers, routes, strict=True):
            options = ["--cluster_name", "c1", "--cluster", route, "--routes", ",".join(routes)]
            stack.enter_context(server.running(*options))
        wait_until(has_formed, 60, "the cluster to form")
        yield servers


class Clients:
    """nats-py on a loop of its own, so that its connections stay open during plain tests."""

    def __init__(self, loop):
        self.loop, self.opened = loop, []

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(60)

    async def connect(self, server, **options):
        address = f"nats://127.0.0.1:{server.client_port}"
        self.opened.append(await nats.connect(address, allow_reconnect=False, **options))
        return self.opened[-1]


@contextmanager
def nats_clients():
    clients = Clients(asyncio.new_event_loop())
    thread = threading.Thread(target=clients.loop.run_forever, daemon=True)
    thread.start()
    try:
        yield clients
    finally:
        for client in clients.opened:
            clients.run(client.close())
        clients.loop.call_soon_threadsafe(clients.loop.stop)
        thread.join()
        clients.loop.close()


@pytest.fixture
def nats_server(tmp_path):
    with NatsServer(tmp_path).running() as server:
        yield server


@pytest.fixture
def nats_cluster(tmp_path):
    with cluster_of_three(tmp_path) as servers:
        yield servers
