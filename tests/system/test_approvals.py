"""The gate across real processes."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.servers.processes import wait_until
from tests.servers.tidegate import Tidegate
from tests.system.steps import query

PLUGINS = {
    "TIDEGATE_INTEGRATION_PLUGINS": "tests.plugins.Remote",
    "PYTHONPATH": str(Path(__file__).parents[2]),
}
INSIDE = "data-sets/handbook"


@pytest.fixture
def first(tmp_path):
    return Tidegate(tmp_path / "first", PLUGINS)


def propose(server, upstream):
    """Gives the agent and the path of its pending call."""
    admin = server.client()
    admin.post("data-sets/", json={"name": "Handbook"})
    settings = {"integration": "remote", "config": {"base_url": upstream.url}}
    admin.post(f"{INSIDE}/connections/", json=settings)
    agent = admin.post(f"{INSIDE}/agents/", json={"name": "Writer", "access": "all"}).json()
    call = server.client(agent["key"]).post(f"{INSIDE}/resolve/lookup/write/").json()
    return agent, f"{INSIDE}/calls/{call['id']}/"


def test_twenty_approvals_in_two_processes_cause_one_write(first, tmp_path, upstream):
    upstream.routes["/write"] = {}
    second = Tidegate(tmp_path / "second", PLUGINS | {"TIDEGATE_DATA_DIR": str(first.data_dir)})
    with first.serving("--web-only"), second.serving("--web-only"):
        agent, call = propose(first, upstream)
        clients = [server.client(first.admin_key()) for server in (first, second) * 10]
        together = threading.Barrier(20)

        def approve(client):
            together.wait()
            return client.post(f"{call}approve/").status_code

        with ThreadPoolExecutor(20) as threads:
            assert sorted(threads.map(approve, clients)) == [200] + [409] * 19
        assert len(upstream.seen) == 1

        elsewhere = second.client(agent["key"])
        assert elsewhere.get(f"{INSIDE}/tools/").status_code == 200
        first.client().delete(f"{INSIDE}/agents/{agent['id']}/")
        assert elsewhere.get(f"{INSIDE}/tools/").status_code == 401


def test_pending_survives_a_restart_and_a_crash_mid_write_is_unknown(first, upstream):
    released = threading.Event()
    upstream.routes["/write"] = lambda _: released.wait(60) and {}
    with first.serving("--web-only"):
        _, call = propose(first, upstream)

    with first.serving("--web-only"), ThreadPoolExecutor() as threads:
        approval = threads.submit(first.client().post, f"{call}approve/")
        wait_until(lambda: upstream.seen)
        os.killpg(first.process.pid, signal.SIGKILL)
        with suppress(httpx.TransportError):
            approval.result()
    released.set()

    with first.serving("--web-only"):
        assert first.client().post(f"{call}approve/").status_code == 409
        # Instead of waiting for the lease to run out.
        query(first, "UPDATE integrations_call SET expires_at = started_at")
        assert first.client().get(call).json()["status"] == "unknown"
    assert len(upstream.seen) == 1
