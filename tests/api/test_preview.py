"""The first records of a source, before it is saved."""

import itertools
import threading

import pytest

from integrations import models
from integrations.sdk import Checkpoint, Incomplete, IntegrationError, Record, Skipped
from integrations.services.connecting import previews
from tests.plugins import Remote, scripted_source

TOKEN = "throwaway-token-1234"


@pytest.fixture
def scripted(register):
    register(source := scripted_source(), Remote)
    return source


def preview(space, integration="scripted", **config):
    return space.api.post(
        "connections/preview/", json={"integration": integration, "config": config}
    )


def test_an_endless_source_is_stopped_and_nothing_is_stored(space, scripted):
    closed = threading.Event()

    def endless(self):
        try:
            for number in itertools.count():
                yield from (Record(number, f"No. {number}", "x" * 9000), Checkpoint(number))
        finally:
            closed.set()

    scripted.listing = endless
    shown = preview(space).json()

    assert shown["ok"] and [record["external_id"] for record in shown["records"]] == [*"01234"]
    assert shown["records"][0]["text"] == "x" * 499 + "…"
    assert closed.wait(30)
    assert not any(m.objects.exists() for m in (models.Connection, models.Run, models.Record))


def test_what_came_before_a_failure_is_shown_without_secrets(space, scripted):
    async def listing(self):
        yield Record(f"id {TOKEN}", TOKEN, "x" * 490 + TOKEN, f"https://example.com/?t={TOKEN}")
        yield Skipped("big", f"Too big for {TOKEN}")
        yield Record("late", updated_at="soon")
        raise IntegrationError("auth", f"{TOKEN} has expired.")

    scripted.listing = listing
    reply = preview(space, api_token=TOKEN)

    shown = reply.json()
    assert (shown["ok"], shown["kind"], len(shown["records"])) == (False, "auth", 1)
    assert [item["id"] for item in shown["skipped"]] == ["big", "late"]
    assert TOKEN[:8] not in reply.text


def test_a_silent_source_runs_out_of_time(space, scripted, monkeypatch):
    monkeypatch.setattr(previews, "SECONDS", 0.2)
    released = threading.Event()
    scripted.listing = lambda self: released.wait(60) and [Record("late")]

    shown = preview(space).json()
    released.set()

    assert (shown["kind"], shown["records"]) == ("timeout", [])


def test_a_gap_is_mentioned(space, scripted):
    scripted.listing = [Incomplete("A page was null.")]
    assert preview(space).json()["detail"] == "A page was null."


def test_only_an_admin_previews_and_only_a_source(space, scripted, upstream):
    assert preview(space.member("operator")).status_code == 403
    assert preview(space, "remote", base_url=upstream.url).status_code == 409
    assert preview(space, nonsense=1).status_code == 400


def test_a_saved_source_previews_a_change_with_its_saved_secret(space, upstream):
    upstream.routes["/"] = [{"id": 1, "name": "First"}]
    source = space.connect("json_api", url=upstream.url, auth="bearer", token=TOKEN)
    path = f"connections/{source['id']}/"

    shown = space.api.post(f"{path}preview/", json={"config": {"title_path": "name"}}).json()

    assert [record["title"] for record in shown["records"]] == ["First"]
    assert upstream.seen[0].headers["authorization"] == f"Bearer {TOKEN}"
    assert space.api.get(path).json()["config"]["title_path"] == "title"
