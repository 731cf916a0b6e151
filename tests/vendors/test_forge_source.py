"""Syncing through the host from a real Gitea. A relay counts requests and injects faults."""

import json
import time
from datetime import timedelta

import httpx
import pytest

from integrations.sdk import Checkpoint
from integrations.vendors.forges import GiteaSource, issue_sync, source
from tests.outcomes import counts
from tests.servers.processes import wait_until
from tests.servers.scripted import Reply

SPENT = Reply({"message": "Wait."}, 403, {"X-RateLimit-Remaining": "0"})


@pytest.fixture
def connect(space, repository, gitea_relay, monkeypatch):
    # Or every run would read every issue again, and hide a change that it failed to notice.
    monkeypatch.setattr(issue_sync, "OVERLAP", timedelta(0))
    settings = repository.settings | {"url": gitea_relay.url}
    return lambda **more: space.connect("gitea_source", **settings | more)


@pytest.fixture
def route(repository):
    return lambda path: f"/api/v1/repos/{repository.name}{path}"


@pytest.fixture
def blob(repository, route):
    return lambda path: route(f"/git/blobs/{repository.ask('GET', f'/contents/{path}')['sha']}")


def next_second():
    """Gitea stamps changes in whole seconds."""
    second = int(time.time())
    wait_until(lambda: int(time.time()) > second)


def texts(space):
    return {id: record["text"] for id, record in space.records().items()}


def downloads(relay):
    return sum("/git/blobs/" in seen.path for seen in relay.seen)


def test_files_are_created_edited_renamed_and_deleted(space, connect, repository, gitea_relay):
    odd = "docs/Åland 100% #1?.MD"
    pages = {f"docs/page-{number}.md": f"Page {number}" for number in range(22)}
    repository.commit(pages | {odd: "\ufeffFerries\r\nrun".encode(), "logo.png": b"\x89PNG"})
    connection = connect()
    assert counts(space.sync(connection)) == ("succeeded", 24, 0, 0, 0)
    record = space.records()[f"file:{odd}"]
    assert (record["title"], record["text"]) == (odd, "Ferries\nrun")
    repository.ask("PATCH", private=False)
    assert "Ferries" in httpx.get(record["url"], trust_env=False).text

    repository.commit({"docs/page-1.md": "Edited", "new.html": "<p>Horn</p>"})
    repository.commit({"docs/page-2.md": None, "moved.md": "Page 2", "docs/page-3.md": None})
    gitea_relay.seen.clear()
    assert counts(space.sync(connection)) == ("succeeded", 2, 1, 2, 0)
    assert downloads(gitea_relay) == 3
    now = texts(space)
    assert (now["file:docs/page-1.md"], now["file:new.html"]) == ("Edited", "Horn")
    assert now["file:moved.md"] == "Page 2"
    assert not {"file:docs/page-2.md", "file:docs/page-3.md"} & set(now)
    assert counts(space.sync(connection, full=True)) == ("succeeded", 0, 0, 0, 0)


def test_a_path_too_long_for_an_id_is_synced_and_deleted(space, connect, repository):
    path = "/".join(["a" * 165] * 3) + ".md"  # 500 characters, the most that Gitea takes.
    repository.commit({path: "Deep"})
    connection = connect()
    assert counts(space.sync(connection)) == ("succeeded", 2, 0, 0, 0)
    repository.commit({path: None})
    assert counts(space.sync(connection)) == ("succeeded", 0, 0, 1, 0)


def test_issues_are_created_edited_renamed_and_deleted(space, connect, repository):
    for number in range(1, 13):
        repository.open_issue(f"Lamp {number}", "It flickers.")
    comment = repository.comment(1, "Trim the wick.")
    pull = repository.open_pull_request("Proposal")
    next_second()
    connection = connect(files=False)
    assert counts(space.sync(connection)) == ("succeeded", 12, 0, 0, 0)
    assert texts(space)["issue:1"].startswith("It flickers.\n\nComment by maintainer, 2")

    repository.ask("PATCH", f"/issues/comments/{comment}", body="Replace the wick.")
    repository.ask("PATCH", "/issues/2", title="Horn")
    repository.ask("PATCH", "/issues/3", state="closed")
    repository.comment(4, "Seen.")
    repository.comment(pull, "Looks right.")
    repository.open_issue("Buoy")
    assert counts(space.sync(connection)) == ("succeeded", 1, 4, 0, 0)
    assert texts(space)["issue:1"].endswith("Replace the wick.")
    assert space.records()["issue:2"]["title"] == "#2 Horn"

    repository.ask("DELETE", "/issues/5")
    assert counts(space.sync(connection, full=True)) == ("succeeded", 0, 0, 1, 0)
    assert "issue:5" not in texts(space)


def test_an_unchanged_repository_costs_four_requests(space, connect, repository, gitea_relay):
    repository.comment(repository.open_issue("Lamp"), "Seen.")
    next_second()
    connection = connect()
    space.sync(connection)
    gitea_relay.seen.clear()
    assert counts(space.sync(connection)) == ("succeeded", 0, 0, 0, 0)
    assert len(gitea_relay.seen) == 4


def test_a_branch_and_a_folder(space, connect, repository):
    repository.open_issue("Lamp")
    files = {"docs/en/a.md": "A", "docs/en/deep/b.md": "B", "docs/english.md": "C"}
    repository.commit(files, new_branch="release/1#x")
    connection = connect(branch="release/1#x", path="/docs/en/", issues=False)
    space.sync(connection)
    assert texts(space) == {"file:docs/en/a.md": "A", "file:docs/en/deep/b.md": "B"}
    repository.commit({"docs/en/a.md": None, "other.md": "D"}, branch="release/1#x")
    assert counts(space.sync(connection)) == ("succeeded", 0, 0, 1, 0)

    for change, said in [({"branch": "absent"}, "no branch"), ({"path": "docs/e"}, "no folder")]:
        assert said in space.verify(connection, config=change).json()["detail"]


def test_a_public_repository_needs_no_account(space, connect, repository, gitea_relay):
    repository.open_issue("Lamp")
    connection = connect(token="")
    assert space.sync(connection)["status"] == "failed"
    repository.ask("PATCH", private=False)
    assert space.verify(connection).json()["detail"].endswith("not signed in")
    assert counts(space.sync(connection)) == ("succeeded", 2, 0, 0, 0)
    assert not any("authorization" in seen.headers for seen in gitea_relay.seen)


def test_a_repository_with_only_issues_or_only_files(space, connect, repository, gitea):
    empty = gitea.repository(auto_init=False)
    empty.open_issue("Lamp")
    repository.ask("PATCH", has_issues=False)
    for connection in (connect(repository=empty.name), connect()):
        assert space.verify(connection).json()["ok"]
        assert space.sync(connection)["status"] == "succeeded"
    assert set(texts(space)) == {"issue:1", "file:README.md"}


def test_an_unreadable_file_is_skipped_until_it_changes(space, connect, repository):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    repository.commit({"a.pdf": "Not a PDF", "b.txt": "x" * 100_001, "c.docx": pointer, "d.md": ""})
    connection = connect()
    run = space.sync(connection)
    assert counts(run) == ("partial", 2, 0, 0, 3)
    reasons = [item["reason"] for item in run["skipped_items"]]
    assert ["damaged" in reasons[0], "larger" in reasons[1], "LFS" in reasons[2]] == [True] * 3
    repository.commit({"b.txt": "Short"})
    assert counts(space.sync(connection)) == ("succeeded", 1, 0, 0, 0)


def test_what_fails_to_download_is_kept_and_tried_again(
    space, connect, repository, gitea_relay, blob, route
):
    repository.commit({"a.md": "Old", "b.md": "Old too"})
    repository.open_issue("Lamp")
    connection = connect()
    space.sync(connection)
    repository.commit({"a.md": "New", "b.md": "New too"})
    repository.comment(1, "Seen.")
    next_second()
    gitea_relay.routes[blob("a.md")] = Reply(b"", 500)
    gitea_relay.routes[route("/issues/1/comments")] = Reply(b"<html>")
    assert counts(space.sync(connection)) == ("partial", 0, 1, 0, 2)
    assert texts(space)["file:a.md"] == "Old"

    gitea_relay.routes.clear()
    assert counts(space.sync(connection)) == ("succeeded", 0, 2, 0, 0)


def test_too_many_failures_to_remember_are_tried_again_too(
    space, connect, repository, gitea_relay, blob, monkeypatch
):
    monkeypatch.setattr(source, "MOST_RETRIES", 1)
    repository.commit({"a.md": "A", "b.md": "B"})
    gitea_relay.routes |= {blob("a.md"): Reply(b"", 500), blob("b.md"): Reply(b"", 500)}
    connection = connect()
    assert counts(space.sync(connection)) == ("partial", 1, 0, 0, 2)
    gitea_relay.routes.clear()
    assert counts(space.sync(connection)) == ("succeeded", 2, 0, 0, 0)


def test_an_interrupted_run_is_made_good_even_if_the_change_was_reverted(
    space, connect, repository, gitea_relay, blob
):
    repository.commit({"a.md": "A", "b.md": "B", "c.md": "C"})
    connection = connect()
    space.sync(connection)
    before = texts(space)
    repository.commit({"a.md": "A2", "aa.md": "Brief", "b.md": None, "c.md": "C2"})
    gitea_relay.routes[blob("c.md")] = SPENT
    assert "allowance" in space.sync(connection)["detail"]
    assert texts(space)["file:a.md"] == "A2"

    gitea_relay.routes.clear()
    repository.commit({"a.md": "A", "aa.md": None, "b.md": "B", "c.md": "C"})
    assert space.sync(connection)["status"] == "succeeded"
    assert texts(space) == before


def test_interrupted_issues_go_on_where_they_stopped(
    space, connect, repository, gitea_relay, route
):
    for _ in range(3):
        repository.comment(repository.open_issue("Lamp"), "Seen.")
        next_second()
    gitea_relay.routes[route("/issues/1/comments")] = SPENT
    connection = connect(files=False)
    assert counts(space.sync(connection)) == ("failed", 2, 0, 0, 0)
    gitea_relay.routes.clear()
    gitea_relay.seen.clear()
    assert counts(space.sync(connection)) == ("succeeded", 1, 0, 0, 0)
    assert route("/issues/3/comments") not in [seen.path for seen in gitea_relay.seen]


def test_pages_that_shift_delete_nothing(space, connect, repository, gitea_relay, route):
    for number in range(1, 9):
        repository.open_issue(f"Lamp {number}")
    connection = connect(files=False)
    space.sync(connection)

    def delete_between_pages(seen):
        if seen.query.get("page") == "2":
            repository.ask("DELETE", "/issues/7")
            gitea_relay.routes.clear()
        return gitea_relay.forward(seen)

    gitea_relay.routes[route("/issues")] = delete_between_pages
    run = space.sync(connection, full=True)
    assert counts(run) == ("partial", 0, 0, 0, 0)
    assert "while they were being listed" in run["detail"]
    assert counts(space.sync(connection, full=True)) == ("succeeded", 0, 0, 1, 0)


def test_a_tree_with_a_missing_page_deletes_nothing(space, connect, repository, gitea_relay, route):
    repository.commit({f"page-{number}.md": f"Page {number}" for number in range(14)})
    connection = connect()
    space.sync(connection)
    repository.commit({"page-0.md": "Edited", "page-1.md": None})

    def only_the_first_page(seen):
        reply = json.loads(gitea_relay.forward(seen).body)
        return reply | {"tree": None} if "page" in seen.query else reply

    head = repository.ask("GET", "/branches/main")["commit"]["id"]
    gitea_relay.routes[route(f"/git/trees/{head}")] = only_the_first_page
    assert counts(space.sync(connection)) == ("partial", 0, 1, 0, 0)
    gitea_relay.routes.clear()
    assert counts(space.sync(connection)) == ("succeeded", 0, 0, 1, 0)


def test_another_default_branch_is_listed_afresh(space, connect, repository):
    repository.commit({"a.md": "A", "b.md": "B"})
    connection = connect()
    space.sync(connection)
    repository.commit({"a.md": None}, new_branch="next")
    repository.ask("PATCH", default_branch="next")
    assert counts(space.sync(connection)) == ("succeeded", 0, 2, 1, 0)
    assert space.records()["file:b.md"]["url"] == f"{repository.url}/src/branch/next/b.md"


@pytest.mark.parametrize("change", [{"files": {"synced": "1" * 40}}, {"files": 3}, {"scope": ""}])
def test_a_cursor_that_is_of_no_use_starts_a_new_listing(repository, change):
    integration = GiteaSource.from_settings(repository.settings)
    *_, last = integration.fetch()
    assert len(json.dumps(last.cursor)) < 200
    integration.cursor = last.cursor | change
    first, record, *_ = integration.fetch()
    assert (first, record.id) == (Checkpoint(None), "file:README.md")
