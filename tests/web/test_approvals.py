import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from integrations.models import Call
from integrations.web.views import approvals
from tests.servers.scripted import Reply
from tests.web.client import Browser
from tests.web.markup import untouched


@pytest.fixture
def propose(space, remotes):
    agent = space.agent()
    return lambda value="text": agent.post("tools/wiki_write/", json={"value": value}).json()["id"]


def paths(upstream):
    return [seen.path for seen in upstream.seen]


def test_the_inbox_shows_who_where_and_exactly_what(admin, propose, upstream):
    assert 'class="count"' not in admin.get("agents/").text
    propose({"page": "<b>first</b>\nsecond\u202e", "tags": [1, "2"]})

    html = admin.get("approvals/").text

    assert "Assistant asks to run <code>write</code>" in html
    assert "Wiki" in html and upstream.url in html
    assert "&lt;b&gt;first&lt;/b&gt;\nsecond<mark>U+202E</mark>" in html
    assert "[1, &quot;2&quot;]" in html
    assert 'class="count">1<' in admin.get("agents/").text


@pytest.mark.parametrize("second", ["approve", "deny"])
def test_a_second_click_changes_nothing_and_says_so(admin, propose, upstream, second):
    call = propose()

    assert "Succeeded" in admin.htmx(f"calls/{call}/approve/").text
    in_place = admin.htmx(f"calls/{call}/{second}/").text
    whole_page = admin.post(f"calls/{call}/{second}/", follow=True).text

    for html in (in_place, whole_page):
        assert "that click changed nothing" in html and "Succeeded" in html
        assert 'notice bad" role="status' not in html
    assert paths(upstream) == ["/write"]


def test_a_denial_keeps_its_reason(admin, propose, upstream):
    html = admin.post(f"calls/{propose()}/deny/", {"reason": "Wrong page."}, follow=True).text

    assert "It was denied, and never ran." in html and "Wrong page." in html
    assert (Call.objects.get().decided_by, upstream.seen) == ("root", [])


def test_news_adds_arrivals_and_settles_others_without_redrawing_a_card(space, admin, propose):
    kept, decided = propose("kept"), propose("decided")
    shown = untouched(admin.get("approvals/").text)["shown"]
    space.decide({"id": decided}, "deny")
    arrived = propose("arrived")

    html = admin.get("approvals/news/", {"shown": [*shown, "nonsense"]}).text

    assert kept not in html
    assert re.findall(r'<li class="card call" aria-labelledby="call-(.+?)"', html) == [arrived]
    assert f'id="decision-{decided}" hx-swap-oob' in html
    assert untouched(html)["shown"] == [arrived]


def test_a_full_inbox_says_how_many_follow_and_a_long_call_is_decided_on_its_page(
    admin, propose, monkeypatch
):
    monkeypatch.setattr(approvals, "PAGE_SIZE", 2)
    text = "x" * approvals.MAX_INBOX_CHARACTERS
    long, short, _ = propose(text), propose(), propose()

    html = admin.get("approvals/").text

    assert "1 more will appear" in html
    assert f"{short}/approve/" in html and f"{long}/approve/" not in html
    assert text in admin.get(f"/calls/{long}/").text


def test_the_link_given_to_an_agent_needs_sign_in_and_a_role(space, propose):
    path = f"/calls/{propose()}/"

    assert Client().get(path).url == f"/login/?next={path}"
    assert Browser(space.member(None).user).get(path).status_code == 404
    viewers = Browser(space.member("viewer").user).get(path).text
    assert "It waits for approval" in viewers and "/approve/" not in viewers
    assert "/approve/" in Browser(space.member("operator").user).get(path).text


def test_a_receipt_and_its_undo(admin, propose, upstream):
    call = propose()
    html = admin.post(f"calls/{call}/approve/", follow=True).text
    assert all(text in html for text in ("Wiki answered write.", "Approved by", "saved", "Undo…"))

    upstream.routes["/undo"] = Reply({}, 409)
    assert 'notice bad" role="status' in admin.post(f"calls/{call}/undo/", follow=True).text
    upstream.routes["/undo"] = {}
    assert "It ran, and was undone." in admin.post(f"calls/{call}/undo/", follow=True).text
    again = admin.post(f"calls/{call}/undo/", follow=True).text

    assert "that click changed nothing" in again and "Undo…" not in again
    assert paths(upstream) == ["/write", "/undo", "/undo"]


def test_expired_and_unknown_are_explained(admin, propose):
    unanswered, cut_off, past = propose(), propose(), timezone.now() - timedelta(seconds=1)
    Call.objects.filter(pk=cut_off).update(started_at=past)
    assert "hx-trigger" in admin.get(f"/calls/{cut_off}/").text
    Call.objects.update(expires_at=past)

    assert "Nobody answered in time" in admin.htmx(f"calls/{unanswered}/approve/").text
    assert "Nobody refused it" in admin.get(f"/calls/{unanswered}/").text
    html = admin.get(f"/calls/{cut_off}/").text
    assert "cannot tell whether this happened" in html and "hx-trigger" not in html


def test_an_operator_stops_writes_and_an_admin_resumes_them(space, admin, propose, upstream):
    call, operator = propose(), Browser(space.member("operator").user)

    operator.post("writes/stop/")

    for path in ("connections/", "tools/", f"/calls/{call}/"):
        assert "All writes are stopped." in operator.get(path).text
    refused = operator.htmx(f"calls/{call}/approve/").text
    assert "are stopped" in refused and "/deny/" in refused and upstream.seen == []
    assert "All writes are stopped." not in admin.post("writes/resume/", follow=True).text
    assert "Succeeded" in operator.htmx(f"calls/{call}/approve/").text
