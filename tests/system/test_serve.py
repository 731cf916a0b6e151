"""Starting and stopping `tidegate serve`, in good order and in bad."""

import os
import signal

import httpx
import pytest

from tests.servers.processes import answers, wait_until
from tests.system.steps import (
    browser,
    children_of,
    connect,
    create_data_set,
    finished_run,
    is_running,
    ok,
    query,
    submit,
    worker_is_alive,
)


def start_stalled_sync(api, wiki):
    create_data_set(api)
    source = connect(api, "mediawiki_source", wiki.settings)
    assert wiki.was_asked.wait(60)
    return source


def test_first_start_prints_a_link_that_works_once(installation):
    with installation.serving() as tidegate, browser(tidegate) as client:
        link, password = tidegate.setup_link, tidegate.password
        assert link.startswith(f"{tidegate.url}/setup/")
        home = submit(client, link, username="admin", password1=password, password2=password)
        assert home.status_code == 200
        assert not home.url.path.startswith(("/setup/", "/login/"))
        assert httpx.get(link, trust_env=False).status_code == 404
        with tidegate.client() as api:
            create_data_set(api)
    with installation.serving() as tidegate, tidegate.client() as api:
        assert tidegate.setup_link is None
        assert [each["name"] for each in ok(api.get("data-sets/"))["results"]] == ["Harbour"]


def test_ctrl_c_stops_every_process_quietly(installation):
    with installation.serving("--workers", 2) as tidegate:
        wait_until(lambda: worker_is_alive(tidegate), 60)
        children, greeting = children_of(tidegate.process), tidegate.output
        assert len(children) == 2
        os.killpg(tidegate.process.pid, signal.SIGINT)
        assert tidegate.process.wait(30) == 0
    assert not any(map(is_running, children))
    assert tidegate.output == greeting
    assert sum(log.stat().st_size for log in tidegate.data_dir.glob("*-wal")) == 0
    assert greeting.startswith("Tidegate is running")


@pytest.mark.sqlite
def test_files_are_private_and_only_in_the_data_folder(installation):
    installation.data_dir.mkdir(mode=0o755)
    with installation.serving() as tidegate:
        wait_until(lambda: worker_is_alive(tidegate), 60)
    modes = {file.name: file.stat().st_mode & 0o777 for file in tidegate.data_dir.iterdir()}
    assert {"tidegate.sqlite3", "broker.sqlite3", "secret.key", "encryption.key"} <= modes.keys()
    assert set(modes.values()) == {0o600}
    assert set(tidegate.cwd.iterdir()) == {tidegate.data_dir, tidegate.log}


def test_a_busy_port_is_named_and_the_first_link_still_works(tidegate):
    second = tidegate.run("serve", "--port", tidegate.port)
    assert second.returncode == 1
    assert f"Port {tidegate.port} is in use" in second.stderr
    assert answers(tidegate.setup_link)


def test_other_commands_use_the_address_that_serve_last_had(installation):
    def address(**env):
        code = "from django.conf import settings; print(settings.PUBLIC_URL)"
        return installation.run("shell", "--no-imports", "-c", code, env=env).stdout.strip()

    installation.env["TIDEGATE_PUBLIC_URL"] = "https://old.example"
    with installation.serving("--web-only"):
        del installation.env["TIDEGATE_PUBLIC_URL"]
    assert address() == "https://old.example"
    with installation.serving("--web-only"):
        assert address() == installation.url
    assert address(TIDEGATE_PUBLIC_URL="https://new.example") == "https://new.example"


def test_the_link_uses_the_public_address(installation):
    installation.env["TIDEGATE_PUBLIC_URL"] = "https://tidegate.example.com"
    with installation.serving("--web-only") as tidegate:
        assert tidegate.setup_link.startswith("https://tidegate.example.com/setup/")
        assert children_of(tidegate.process) == []


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["--port", "70000"], {}, "from 1 to 65535"),
        (["--workers", "0"], {}, "--workers must be 1 or more"),
        ([], {"TIDEGATE_DATABASE_URL": "mysql://db/x"}, "TIDEGATE_DATABASE_URL cannot be used"),
        ([], {"TIDEGATE_BROKER_URL": "localhost:6379"}, "TIDEGATE_BROKER_URL cannot be used"),
        ([], {"TIDEGATE_DATABASE_URL": "sqlite:///no/folder/x"}, "The database cannot be used"),
    ],
)
def test_a_bad_start_names_its_cause(installation, arguments, env, message):
    done = installation.run("serve", "--port", installation.port, *arguments, env=env)
    assert done.returncode != 0
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_children_do_not_outlive_a_killed_parent(installation):
    with installation.serving("--workers", 2) as tidegate:
        wait_until(lambda: worker_is_alive(tidegate), 60)
        children = children_of(tidegate.process)
        assert len(children) == 2
        tidegate.process.kill()
        wait_until(lambda: not any(map(is_running, children)), what="the children to end")


def test_stopping_during_a_sync_hands_the_run_back(installation, stalled_wiki):
    with installation.serving() as tidegate, tidegate.client() as api:
        source = start_stalled_sync(api, stalled_wiki)
    assert tidegate.process.returncode == 0
    assert query(tidegate, "SELECT status, attempts FROM integrations_run") == [("queued", 0)]
    stalled_wiki.may_answer.set()
    with installation.serving() as tidegate, tidegate.client() as api:
        assert finished_run(api, source)["status"] == "succeeded"


def test_a_killed_worker_is_replaced_and_its_run_finishes(tidegate, stalled_wiki):
    with tidegate.client() as api:
        source = start_stalled_sync(api, stalled_wiki)
        [worker] = children_of(tidegate.process)
        os.kill(worker, signal.SIGKILL)
        # Spares the test the wait for the lease to run out.
        query(tidegate, "UPDATE integrations_run SET lease_expires_at = '2000-01-01 00:00:00'")
        stalled_wiki.may_answer.set()
        assert finished_run(api, source)["status"] == "succeeded"
    assert query(tidegate, "SELECT attempts FROM integrations_run") == [(2,)]
    assert "The worker ended with status -9" in tidegate.output


def test_a_worker_that_keeps_dying_stops_everything(tidegate):
    killed = set()

    def has_given_up():
        for child in set(children_of(tidegate.process)) - killed:
            os.kill(child, signal.SIGKILL)
            killed.add(child)
        return tidegate.process.poll() is not None

    wait_until(has_given_up)
    assert tidegate.process.returncode == 1
    assert "The worker keeps dying" in tidegate.output


@pytest.mark.sqlite
def test_delivered_messages_are_pruned(installation):
    delivered = "SELECT id FROM kombu_message WHERE NOT visible"
    with installation.serving() as tidegate:
        wait_until(lambda: worker_is_alive(tidegate), 60)
    assert query(tidegate, delivered, "broker.sqlite3")
    with installation.serving("--web-only"):
        assert query(tidegate, delivered, "broker.sqlite3") == []
