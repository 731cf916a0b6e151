"""The tutorial's own code, run through the host."""

import json
import re
import sys
import types
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from django.test import Client

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"

tutorial = sys.modules["tutorial"] = types.ModuleType("tutorial")
exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)), vars(tutorial))

TestNotes = tutorial.TestNotes
test_fetch_reads_every_page = tutorial.test_fetch_reads_every_page


@pytest.fixture
def note(register, upstream):
    def one(seen):
        note.update(json.loads(seen.body or "{}"))
        return note

    note = {"id": "n1", "title": "Tides", "text": "Twice a day."}
    page = {"notes": [note], "next": None}
    upstream.routes = {"/me": {"name": "reader"}, "/notes": page, "/notes/n1": one}
    register("tutorial")
    return note


def test_the_source_the_tool_and_the_write_with_its_undo(space, upstream, note):
    notes = space.connect("notes", base_url=upstream.url, api_token="a-token")
    agent = space.agent()
    assert space.verify(notes).json()["detail"] == "Signed in as reader."
    assert space.sync(notes)["added"] == 1
    assert (
        agent.post("tools/notes_find/", json={"query": "t"}).json()["evidence"]
        == "Found 1 note(s)."
    )

    call = agent.post("tools/notes_rename/", json={"id": "n1", "title": "Waves"}).json()
    space.decide(call, "approve")
    assert note["title"] == "Waves"
    note["title"] = "Currents"
    assert space.decide(call, "undo").status_code == 409
    note["title"] = "Waves"
    space.decide(call, "undo")
    assert note["title"] == "Tides"


def test_oauth(space, upstream, note):
    upstream.routes["/oauth/token"] = {"access_token": "by-oauth"}
    notes, browser = space.connect("notes_oauth", base_url=upstream.url, client_id="app"), Client()
    url = space.api.post(f"connections/{notes['id']}/oauth/start/").json()["url"]

    browser.force_login(space.user)
    browser.get(
        "/oauth/callback/", {"state": parse_qs(urlsplit(url).query)["state"], "code": "c0de"}
    )

    assert space.sync(notes)["added"] == 1
    assert upstream.seen[-1].headers["authorization"] == "Bearer by-oauth"


def test_the_contract_names_the_arguments_that_an_author_left_out():
    contract = TestNotes()
    contract.arguments = {"rename": {"id": "n1"}}

    with pytest.raises(AssertionError, match=r"arguments\['rename'\].*title: Field required"):
        contract.test_no_write_is_sent_twice("rename")
