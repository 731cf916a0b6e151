"""The commands that work on an existing installation."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.servers.processes import running, wait_until
from tests.servers.tidegate import running_tidegate
from tests.system.steps import HARBOUR, connect, create_data_set, ok, query, runs_of


@pytest.fixture(scope="module")
def harbour(tmp_path_factory, private_wiki):
    """An installation with connections, one of them wrong, and no process running."""
    folder = tmp_path_factory.mktemp("commands")
    with running_tidegate(folder, "--web-only") as tidegate, tidegate.client() as api:
        create_data_set(api)
        connect(api, "mediawiki_source", private_wiki.settings(), "Good wiki")
        connect(api, "mediawiki_source", private_wiki.settings(password="w" * 32), "Bad wiki")
        connect(api, "mediawiki_publisher", private_wiki.settings(), "Publisher")
    return tidegate


@pytest.mark.parametrize(
    "command", ["create-key --user admin", "reset-key --yes", "sync harbour", "changepassword x"]
)
def test_before_the_first_start_a_command_says_what_to_do(installation, command):
    done = installation.run(*command.split())
    assert done.returncode == 1
    assert "Run `tidegate serve` first" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("create-key --user nobody", "Choose from: admin."),
        ("verify dock", "Choose from: harbour."),
        ("sync harbour wiki", "Choose from: good-wiki, bad-wiki, publisher."),
        ("sync harbour publisher", "has nothing to sync"),
    ],
)
def test_a_wrong_name_is_explained(harbour, command, message):
    done = harbour.run(*command.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_verify_reports_each_connection_and_fails_if_one_does(harbour):
    done = harbour.run("verify", "--json")
    assert done.returncode == 1
    kinds = {each["connection"]: each["kind"] for each in json.loads(done.stdout)}
    assert kinds == {"good-wiki": None, "bad-wiki": "auth", "publisher": None}

    done = harbour.run("verify", "Harbour", "Good wiki")
    assert done.returncode == 0
    assert done.stdout.splitlines()[1].split()[:3] == ["harbour", "good-wiki", "ok"]


def test_sync_needs_no_worker_and_fails_if_a_run_does(harbour, private_wiki):
    pages = len(private_wiki.titles())
    done = harbour.run("sync", "harbour")
    assert done.returncode == 1
    assert f"good-wiki: succeeded, {pages} added" in done.stdout
    assert "bad-wiki: failed" in done.stdout

    done = harbour.run("sync", "harbour", "good-wiki", "--full")
    assert (done.returncode, done.stderr) == (0, "")
    assert f"0 added, 0 changed, {pages} unchanged" in done.stdout


@pytest.mark.sqlite
def test_sync_follows_the_run_that_a_worker_has(tidegate, stalled_wiki):
    def newest_wake_up():
        newest = "SELECT max(id) FROM kombu_message WHERE payload LIKE '%integrations.sync%'"
        return query(tidegate, newest, "broker.sqlite3")[0][0] or 0

    with tidegate.client() as api, ThreadPoolExecutor() as pool:
        create_data_set(api)
        source = connect(api, "mediawiki_source", stalled_wiki.settings, "Wiki")
        assert stalled_wiki.was_asked.wait(60)
        before = newest_wake_up()
        command = pool.submit(tidegate.run, "sync", "harbour", "wiki")
        wait_until(lambda: newest_wake_up() > before, what="the command to ask for a run")
        stalled_wiki.may_answer.set()
        assert "wiki: succeeded" in command.result().stdout
        assert len(runs_of(api, source)) == 1
    wait_until(lambda: "ended as succeeded" in tidegate.output, what="the worker's own report")


def test_an_interrupted_sync_hands_its_run_back(installation, stalled_wiki, tmp_path):
    with installation.serving("--web-only") as tidegate, tidegate.client() as api:
        create_data_set(api)
        connect(api, "mediawiki_source", stalled_wiki.settings)
        command = [tidegate.executable, "sync", "harbour"]
        log = tmp_path / "sync.log"
        with running(command, log, stalled_wiki.was_asked.is_set, env=tidegate.env) as process:
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        assert [run["status"] for run in ok(api.get(f"{HARBOUR}/runs/"))["results"]] == ["queued"]
