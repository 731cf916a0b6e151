"""GitHub, played by a scripted Enterprise Server.

No reply here was captured. They are written from GitHub's published OpenAPI description, and hold
only the members that Tidegate reads. The token endpoint follows GitHub's OAuth documentation.
"""

import base64
import json
from urllib.parse import parse_qsl

import httpx
import pytest

from integrations.models import Connection
from integrations.sdk.base import guard_for
from integrations.sdk.clients import Clients
from integrations.services.connecting import oauth
from integrations.vendors.forges import GitHubTracker
from tests.servers.scripted import Reply

SITE = "https://code.example.test"
REPO = "/api/v3/repos/team/handbook"
TIME = "2024-05-01T10:00:00Z"
REPOSITORY = {
    "id": 7,
    "full_name": "team/handbook",
    "html_url": f"{SITE}/team/handbook",
    "default_branch": "main",
    "archived": False,
    "has_issues": True,
}


def issue(number, repository="team/handbook", **changes):
    return {
        "number": number,
        "title": f"Lamp {number}",
        "body": None,
        "state": "open",
        "html_url": f"{SITE}/{repository}/issues/{number}",
        "user": {"login": "reporter"},
        "labels": [{"name": "bug"}],
        "comments": 0,
        "created_at": TIME,
        "updated_at": TIME,
        "closed_at": None,
    } | changes


def pull(number):
    url = f"{SITE}/team/handbook/pull/{number}"
    return issue(number, html_url=url, pull_request={"html_url": url})


def comment(id, body, page="issues/1"):
    url = f"{SITE}/team/handbook/{page}#issuecomment-{id}"
    return {"id": id, "body": body, "html_url": url, "user": None, "created_at": TIME}


def paged(first, second):
    link = {"Link": f'<{SITE}/api/v3/repositories/7/issues?per_page=100&page=2>; rel="next"'}
    return lambda seen: second if "page" in seen.query else Reply(first, headers=link)


def push(github, commit, files, truncated=False):
    entries = [
        {"path": "link.md", "mode": "120000", "type": "blob", "sha": "5" * 40, "size": 4},
        {"path": "module.md", "mode": "160000", "type": "commit", "sha": "6" * 40},
    ]
    for path, text in files.items():
        sha, size = text.encode().hex().ljust(40, "0"), len(text)
        entries.append({"path": path, "mode": "100644", "type": "blob", "sha": sha, "size": size})
        content = base64.encodebytes(text.encode()).decode()
        github.routes[f"{REPO}/git/blobs/{sha}"] = {"content": content, "size": size}
    github.routes[f"{REPO}/branches/main"] = {"commit": {"sha": commit * 40}}
    github.routes[f"{REPO}/git/trees/{commit * 40}"] = {"tree": entries, "truncated": truncated}


@pytest.fixture
def github(upstream):
    upstream.settings = {"url": upstream.url, "repository": "team/handbook", "token": "fixed-token"}
    upstream.routes |= {
        "/api/v3/user": {"login": "maintainer"},
        REPO: REPOSITORY,
        f"{REPO}/issues": [],
        f"{REPO}/issues/comments": [],
        f"{REPO}/issues/1": issue(1),
    }
    return upstream


@pytest.fixture
def call(space, github):
    space.connect("github", **github.settings)
    agent = space.agent()
    return lambda tool, **given: space.call(agent, f"resolve/issue-tracker/{tool}/", **given)


def writes(github):
    return [
        (seen.method, seen.path.removeprefix(REPO), json.loads(seen.body or "null"))
        for seen in github.seen
        if seen.method != "GET"
    ]


def test_the_cloud_is_asked_at_its_api_host():
    settings, asked = {"url": "https://github.com", "repository": "a/b", "token": "t0ken"}, []

    def answer(request):
        asked.append((str(request.url), request.headers["authorization"]))
        return httpx.Response(200, json=issue(1))

    clients = Clients(guard_for(GitHubTracker, settings), transport=httpx.MockTransport(answer))
    GitHubTracker.from_settings(settings, clients=clients).get("1")
    assert asked == [("https://api.github.com/repos/a/b/issues/1", "Bearer t0ken")]


def test_the_connection_test(space, github):
    detail = space.verify(space.connect("github", **github.settings)).json()["detail"]
    assert detail == "team/handbook on GitHub Enterprise Server, signed in as maintainer"
    assert {seen.headers["x-github-api-version"] for seen in github.seen} == {"2022-11-28"}


def test_search_words_cannot_leave_the_repository(call, github):
    matches = [each | {"body": "Lamp"} for each in (issue(1), issue(2, "other/secrets"), pull(3))]
    github.routes["/api/v3/search/issues"] = {"items": matches}
    made = call("search", query='lamp" OR (repo:other/secrets) \\', state="open")
    assert [found["id"] for found in made["result"]] == ["1"]
    assert github.seen[-1].query["q"] == (
        'repo:team/handbook is:issue state:open "lamp" "OR" "repo" "other/secrets"'
    )


def test_the_newest_issues_leave_out_pull_requests(call, github):
    github.routes[f"{REPO}/issues"] = paged([pull(4), issue(3)], [pull(2), issue(1, labels=["a"])])
    found = call("search")["result"]
    assert [(each["id"], each["labels"]) for each in found] == [("3", ["bug"]), ("1", ["a"])]


def test_comments_are_read_to_the_last_page(call, github):
    github.routes[f"{REPO}/issues/1"] = issue(1, comments=2)
    github.routes[f"{REPO}/issues/1/comments"] = paged([comment(5, "One")], [comment(6, "Two")])
    read = call("get", id=1)["result"]
    assert (read["body"], [each["body"] for each in read["comments"]]) == ("", ["Two", "One"])


def test_writes_and_their_inverses(space, call, github):
    current = issue(1)

    def read_or_change(seen):
        current.update(json.loads(seen.body or "{}"))
        return current

    github.routes |= {
        f"{REPO}/issues": Reply(issue(1), 201),
        f"{REPO}/issues/1": read_or_change,
        f"{REPO}/issues/1/comments": Reply(comment(5, "Done"), 201),
        f"{REPO}/issues/comments/5": lambda seen: (
            comment(5, "Done") if seen.method == "GET" else Reply(status=204)
        ),
    }
    assert call("create", title="Lamp")["result"]["id"] == "1"
    for made in (call("comment", id=1, body="Done"), call("close", id=1)):
        assert space.decide(made, "undo").is_success
    assert writes(github) == [
        ("POST", "/issues", {"title": "Lamp", "body": ""}),
        ("POST", "/issues/1/comments", {"body": "Done"}),
        ("PATCH", "/issues/1", {"state": "closed"}),
        ("DELETE", "/issues/comments/5", None),
        ("PATCH", "/issues/1", {"state": "open"}),
    ]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Reply({}, 301, {"Location": "/api/v3/repos/other/secrets/issues/9"}), "not_found"),
        (Reply({"message": "Deleted"}, 410), "not_found"),
        (Reply({"message": "Wait"}, 403, {"X-RateLimit-Remaining": "0"}), "rate_limited"),
        (Reply({"message": "Wait"}, 403, {"Retry-After": "60"}), "rate_limited"),
        (Reply({"message": "No"}, 403, {"X-RateLimit-Remaining": "9"}), "auth"),
        (Reply(b"<html>"), "body"),
    ],
)
def test_an_issue_that_cannot_be_read_is_not_closed(call, github, reply, kind):
    github.routes[f"{REPO}/issues/1"] = reply
    assert call("close", id=1)["error"]["kind"] == kind
    assert [seen.path for seen in github.seen] == [f"{REPO}/issues/1"]


def test_connect_and_disconnect(space, github, client):
    client.force_login(space.user)
    github.routes["/login/oauth/access_token"] = {"access_token": "granted-token", "scope": "repo"}
    github.routes["/api/v3/applications/app/token"] = Reply(status=204)
    application = {"token": "", "client_id": "app", "client_secret": "app-secret"}
    connection = space.connect("github", **github.settings | application)
    path = f"connections/{connection['id']}/oauth"
    visit = httpx.URL(space.api.post(f"{path}/start/").json()["url"])
    assert (visit.path, visit.params["scope"]) == ("/login/oauth/authorize", "repo")

    client.get("/oauth/callback/", {"state": visit.params["state"], "code": "single-use"})
    [exchange] = [seen for seen in github.seen if seen.path == "/login/oauth/access_token"]
    assert dict(parse_qsl(exchange.body.decode()))["client_secret"] == "app-secret"
    assert space.verify(connection).json()["ok"]
    assert github.seen[-1].headers["authorization"] == "Bearer granted-token"

    assert "has revoked them" in oauth.disconnect(space.access, Connection.objects.get())
    revoked = github.seen[-1]
    assert (revoked.method, json.loads(revoked.body)) == (
        "DELETE",
        {"access_token": "granted-token"},
    )
    assert (
        revoked.headers["authorization"] == f"Basic {base64.b64encode(b'app:app-secret').decode()}"
    )


def test_a_source_follows_files_and_issues(space, github):
    push(github, "a", {"a.md": "A", "b.md": "B", "c.md": "C"})
    github.routes[f"{REPO}/issues"] = paged([issue(3), pull(2)], [issue(1, comments=1)])
    github.routes[f"{REPO}/issues/1/comments"] = [comment(5, "Seen")]
    connection = space.connect("github_source", **github.settings)
    assert space.sync(connection)["added"] == 5
    assert space.records()["file:a.md"]["url"] == f"{SITE}/team/handbook/blob/main/a.md"

    push(github, "b", {"a.md": "A2", "moved.md": "B"})
    edited = comment(5, "Edited")
    github.routes |= {
        f"{REPO}/issues": [],
        f"{REPO}/issues/1": issue(1, comments=1),
        f"{REPO}/issues/1/comments": [edited],
        f"{REPO}/issues/comments": [edited, comment(6, "Fine", "pull/2")],
    }
    assert space.sync(connection)["status"] == "succeeded"
    assert {id: record["text"] for id, record in space.records().items()} == {
        "file:a.md": "A2",
        "file:moved.md": "B",
        "issue:1": "Comment by a deleted account, 2024-05-01:\nEdited",
        "issue:3": "",
    }


def test_a_truncated_tree_deletes_nothing(space, github):
    push(github, "a", {"a.md": "A", "b.md": "B", "c.md": "C"})
    connection = space.connect("github_source", **github.settings, issues=False)
    space.sync(connection)
    push(github, "b", {"a.md": "A2", "b.md": "B"}, truncated=True)
    for full in (False, False, True):
        run = space.sync(connection, full=full)
        assert (run["status"], run["deleted"]) == ("partial", 0)
        assert "Choose a folder" in run["detail"]
    assert space.records()["file:a.md"]["text"] == "A2"


def test_an_empty_repository_still_has_issues(space, github):
    github.routes |= {f"{REPO}/branches": [], f"{REPO}/issues": [issue(1)]}
    run = space.sync(space.connect("github_source", **github.settings))
    assert (run["status"], run["added"]) == ("succeeded", 1)


def test_pages_that_lead_in_a_circle_end_the_run(space, github):
    link = {"Link": f'<{SITE}{REPO}/issues?page=2>; rel="next"'}
    github.routes[f"{REPO}/issues"] = Reply([issue(1)], headers=link)
    run = space.sync(space.connect("github_source", **github.settings, files=False))
    assert (run["status"], run["added"]) == ("failed", 1)
    assert "circle" in run["detail"]
