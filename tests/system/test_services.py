"""Several processes on one database, and servers that go away and come back."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.servers.postgres import postgres_cluster
from tests.servers.processes import answers, running, wait_until
from tests.servers.redis import Redis
from tests.servers.tidegate import Tidegate
from tests.system.steps import (
    HARBOUR,
    connect,
    create_data_set,
    finished_run,
    ok,
    worker_is_alive,
)


@pytest.mark.parametrize("database", [pytest.param("sqlite", marks=pytest.mark.sqlite), "postgres"])
def test_several_may_start_together(database, tmp_path, request):
    if database == "sqlite":
        env = {"TIDEGATE_DATA_DIR": str(tmp_path / "shared")}
    else:
        url = request.getfixturevalue("postgres").url
        env = {"TIDEGATE_DATABASE_URL": url, "TIDEGATE_ENCRYPTION_KEYS": "k" * 32}
        env["TIDEGATE_SECRET_KEY"] = "s" * 32
    servers = [Tidegate(tmp_path / str(number), env) for number in range(3)]
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        list(pool.map(lambda server: stack.enter_context(server.serving("--web-only")), servers))
        for server in servers:
            assert "Traceback" not in server.output
            assert answers(f"{server.url}/healthz")


def test_a_worker_waits_for_the_migrations(installation, tmp_path):
    log = tmp_path / "worker.log"
    command = [installation.executable, "worker"]
    with (
        running(command, log, lambda: "Waiting" in log.read_text(), env=installation.env) as worker,
        installation.serving("--web-only") as tidegate,
    ):
        wait_until(lambda: worker_is_alive(tidegate), 60)
    assert worker.returncode == 0


def test_web_and_worker_recover_from_a_database_restart(installation, private_wiki):
    with postgres_cluster() as postgres, ExitStack() as stack:
        installation.env["TIDEGATE_DATABASE_URL"] = postgres.url
        with postgres.running():
            tidegate = stack.enter_context(installation.serving())
            api = stack.enter_context(tidegate.client())
            create_data_set(api)
            source = connect(api, "mediawiki_source", private_wiki.settings())
            assert finished_run(api, source)["status"] == "succeeded"

        refused = tidegate.run("verify")
        assert "The database cannot be used" in refused.stderr
        assert "throwaway-database-pw" not in refused.stderr

        with postgres.running():
            ok(api.post(f"{HARBOUR}/connections/{source['id']}/sync/", json={"full": True}))
            assert finished_run(api, source)["unchanged"] == len(private_wiki.titles())


def test_requests_work_without_redis_and_runs_wait_for_it(installation, private_wiki, tmp_path):
    redis = Redis(tmp_path / "redis")
    installation.env["TIDEGATE_BROKER_URL"] = redis.url
    with installation.serving() as tidegate, tidegate.client() as api:
        create_data_set(api)
        source = connect(api, "mediawiki_source", private_wiki.settings())
        assert "The broker is unreachable" in tidegate.output

        with redis.running():
            assert finished_run(api, source)["status"] == "succeeded"

            redis.process.send_signal(signal.SIGSTOP)  # It accepts connections, but never answers.
            try:
                run = ok(api.post(f"{HARBOUR}/connections/{source['id']}/sync/", json={}))
            finally:
                redis.process.send_signal(signal.SIGCONT)
            assert run["status"] == "queued"
            assert finished_run(api, source)["status"] == "succeeded"
