"""Health, metrics, logs and TLS settings of the real command, with real servers around it."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx

from tests.servers.postgres import postgres_cluster
from tests.servers.processes import wait_until
from tests.servers.prometheus import PrometheusServer
from tests.servers.redis import Redis
from tests.system.steps import children_of, connect, create_data_set, finished_run

WELL = {"status": "ok", "database": True, "broker": True, "worker": True, "key": True}
NO_DATABASE = WELL | {"status": "failing", "database": False, "worker": None, "key": None}


def get(tidegate, path, timeout=8, **headers):
    return httpx.get(tidegate.url + path, headers=headers, trust_env=False, timeout=timeout)


def health(tidegate):
    reply = get(tidegate, "/healthz", Host="balancer.invalid")
    return reply.status_code, reply.json()


@contextmanager
def frozen(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def test_health_follows_postgresql_and_redis(installation, tmp_path):
    redis = Redis(tmp_path / "redis")
    no_broker = WELL | {"status": "degraded", "broker": False}
    with postgres_cluster() as postgres, ExitStack() as stack:
        installation.env |= {
            "TIDEGATE_DATABASE_URL": postgres.url,
            "TIDEGATE_BROKER_URL": redis.url,
        }

        def recovers():
            wait_until(lambda: health(tidegate) == (200, WELL), 60, "health")

        with postgres.running():
            with redis.running():
                tidegate = stack.enter_context(installation.serving())
                recovers()
                with frozen(redis.process.pid):
                    assert health(tidegate) == (200, no_broker)
                recovers()
            assert health(tidegate) == (200, no_broker)
            stack.enter_context(redis.running())
            recovers()

            pid_file = postgres.folder / "data" / "postmaster.pid"
            server = SimpleNamespace(pid=int(pid_file.read_text().split()[0]))
            with ThreadPoolExecutor(20) as pool, frozen(server.pid), frozen(*children_of(server)):
                for _ in range(20):  # More than Django has threads.
                    pool.submit(get, tidegate, "/setup/x/", 60)
                assert health(tidegate) == health(tidegate) == (503, NO_DATABASE)
            recovers()
        assert health(tidegate) == (503, NO_DATABASE)
        with postgres.running():
            recovers()


def test_prometheus_scrapes_a_sync_and_the_worker_logs_json(installation, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    (notes / "tides.md").write_text("High water at noon.")
    installation.env |= {"TIDEGATE_LOG_FORMAT": " JSON", "TIDEGATE_FILE_ROOTS": str(notes)}
    prometheus = PrometheusServer(tmp_path)
    with installation.serving() as tidegate, tidegate.client() as api:
        job = {
            "job_name": "tidegate",
            "authorization": {"credentials": tidegate.admin_key()},
            "static_configs": [{"targets": [f"127.0.0.1:{tidegate.port}"]}],
        }
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
        with prometheus._running(config, f"--storage.tsdb.path={tmp_path / 'series'}"):
            create_data_set(api)
            finished_run(api, connect(api, "folder", {"path": str(notes)}))
            query = {"query": 'tidegate_records_total{data_set="harbour",outcome="added"} == 1'}
            wait_until(lambda: prometheus.ask("v1/query", params=query)["data"]["result"], 60)
        assert health(tidegate) == (200, WELL)

    [ended] = [json.loads(line) for line in tidegate.output.splitlines() if "ended as" in line]
    assert (ended["level"], ended["run_id"]) == ("INFO", 1)


def test_a_wrong_log_format_is_named(installation):
    done = installation.run("check", env={"TIDEGATE_LOG_FORMAT": "xml"})
    assert done.stderr == "TIDEGATE_LOG_FORMAT cannot be used: give text or json.\n"


def test_behind_a_tls_proxy_only_plain_http_is_redirected(installation):
    installation.env["TIDEGATE_PUBLIC_URL"] = "https://tidegate.example.com"
    installation.env["FORWARDED_ALLOW_IPS"] = ""  # As for a proxy that nobody has named.
    with installation.serving("--web-only") as tidegate:

        def through_proxy(path, scheme):
            said = {"X-Forwarded-Proto": scheme} if scheme else {}
            return get(tidegate, path, 60, Host="tidegate.example.com", **said)

        for scheme in ("https", "https, http", None):
            page = through_proxy("/login/", scheme)
            assert page.status_code == 200
            assert page.headers["Strict-Transport-Security"] == "max-age=31536000"
        plain = through_proxy("/login/?next=/", "http")
        assert plain.headers["Location"] == "https://tidegate.example.com/login/?next=/"
        assert through_proxy("/healthz", "http").status_code == 200
        no_worker = WELL | {"status": "degraded", "worker": False}
        wait_until(lambda: health(tidegate) == (200, no_worker))
