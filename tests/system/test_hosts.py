"""Hosts that share nothing but PostgreSQL, Redis and their variables."""

import resource
import threading
from contextlib import contextmanager

import httpx
import pytest

from integrations.services.sync.runs import SYNCS_AT_ONCE
from tests.servers.processes import running, wait_until
from tests.servers.scripted import Reply
from tests.servers.tidegate import Tidegate
from tests.system.steps import (
    HARBOUR,
    ROOT,
    browser,
    connect,
    create_data_set,
    ok,
    query,
    signed_in,
    submit,
)


@pytest.fixture
def host(tmp_path, postgres, redis):
    """Gives a host with an empty data folder of its own."""
    shared = {
        "DATABASE_URL": postgres.url,
        "BROKER_URL": redis.url,
        "ENCRYPTION_KEYS": "k" * 32,
        "SECRET_KEY": "s" * 32,
        "INTEGRATION_PLUGINS": "benchmarks.faults.plugin.Account",
    }

    def new(name, **own):
        env = {f"TIDEGATE_{variable}": value for variable, value in (shared | own).items()}
        new = Tidegate(tmp_path / name, env | {"PYTHONPATH": str(ROOT)})
        new.env.setdefault("TIDEGATE_PUBLIC_URL", shared.setdefault("PUBLIC_URL", new.url))
        return new

    return new


@contextmanager
def working(host, says="The worker is running"):
    command = [host.executable, "worker", "--beat"]
    with running(command, host.log, lambda: says in host.output, env=host.env):
        yield host


def test_a_person_may_reach_any_host_and_no_host_keeps_a_file(host):
    one, two = host("one"), host("two")
    with one.serving("--web-only"), two.serving("--web-only"), browser(one) as client:
        # The second start's link, at the first host's address.
        password = one.password
        submit(client, two.setup_link, username="admin", password1=password, password2=password)
        assert client.get(f"{two.url}/").url.path != "/login/"
        form = {"csrfmiddlewaretoken": client.cookies["tidegate_csrf"]}
        assert client.post(f"{two.url}/logout/", data=form).is_success
        assert client.get("/").url.path == "/login/"
    assert [*one.data_dir.iterdir(), *two.data_dir.iterdir()] == []
    assert "Another running host" not in one.output + two.output


def test_a_host_that_lacks_a_shared_value_says_so(host):
    with host("first").serving("--web-only") as first:
        for variable in ("SECRET_KEY", "ENCRYPTION_KEYS"):
            lacking = host(variable, **{variable: ""})
            done = lacking.run("serve", "--port", lacking.port)
            assert done.returncode == 1
            assert f"TIDEGATE_{variable}" in done.stderr
        assert httpx.get(first.setup_link, trust_env=False).is_success

        with working(host("keyless", ENCRYPTION_KEYS=""), "Waiting. The encryption key") as worker:
            assert "is running" not in worker.output
        assert list(worker.data_dir.iterdir()) == []

        lost = host("lost", PUBLIC_URL="", BROKER_URL="", SECRET_KEY="")
        with working(lost, "different TIDEGATE_PUBLIC_URL"):
            assert "different TIDEGATE_BROKER_URL" in lost.output
            assert "SECRET_KEY" not in lost.output  # A worker signs nothing.
    with host("later", SECRET_KEY="changed on every host at once").serving("--web-only"):
        pass


def test_full_sync_slots_hold_up_no_approval_renewal_or_sweep(host, upstream):
    released, syncing, refreshes = threading.Event(), [], []

    def token(request):
        refreshes.extend([1] * (b"grant_type=refresh_token" in request.body))
        return {"access_token": f"access-{len(refreshes)}", "refresh_token": "refresh"}

    def authorize(request):
        url = httpx.URL(request.query["redirect_uri"], params={"code": "granted"} | request.query)
        return Reply(status=302, headers={"Location": str(url)})

    def changes(request):
        syncing.append(request)
        released.wait(120)
        return {"changes": []}

    upstream.routes |= {"/token": token, "/authorize": authorize, "/changes": changes, "/pay": {}}
    web, count = host("web"), 3 * SYNCS_AT_ONCE + 1  # More than the worker has threads.
    with web.serving("--web-only"), web.client() as api, signed_in(web) as person:
        create_data_set(api)
        for number in range(count):
            config = {"base_url": upstream.url, "client_id": "tidegate"}
            path = f"{HARBOUR}/connections/{connect(api, 'account', config, f'a{number}')['id']}"
            person.get(ok(api.post(f"{path}/oauth/start/"))["url"])
        key = ok(api.post(f"{HARBOUR}/agents/", json={"name": "Pilot", "access": "all"}))["key"]
        call = ok(web.client(key).post(f"{HARBOUR}/tools/a0_pay/", json={"reference": "r"}))
        with working(host("worker")):
            wait_until(lambda: len(syncing) == SYNCS_AT_ONCE, 60, "every slot to fill")
            query(web, "UPDATE integrations_installation SET worker_seen_at = NULL")
            query(web, "UPDATE integrations_connection SET renewal_due_at = now() WHERE id = 1")

            assert ok(api.post(f"{HARBOUR}/calls/{call['id']}/approve/"))["status"] == "succeeded"
            wait_until(lambda: refreshes, 60, "the renewal")
            seen = "SELECT worker_seen_at FROM integrations_installation"
            wait_until(lambda: query(web, seen)[0][0], 60, "the sweep")

            counts = "SELECT status, count(*) FROM integrations_run GROUP BY status"
            waiting = count - SYNCS_AT_ONCE
            assert dict(query(web, counts)) == {"running": SYNCS_AT_ONCE, "queued": waiting}
            released.set()
            wait_until(lambda: query(web, counts) == [("succeeded", count)], 60, "the runs")


def test_the_soft_limit_of_open_files_is_raised(installation):
    command = ["sh", "-c", 'ulimit -Sn 200 && exec "$0" "$@"', installation.executable, "worker"]
    log, env = installation.log, installation.env
    with running(command, log, lambda: "Waiting" in installation.output, env=env) as worker:
        soft, hard = resource.prlimit(worker.pid, resource.RLIMIT_NOFILE)
    assert soft == hard > 200
