import re

import pytest
from django.contrib.auth.models import User
from django.db import connection as database
from django.test.utils import CaptureQueriesContext

from integrations import sdk
from integrations.models import Agent, Connection, Record, Run
from integrations.services.connecting import connections
from integrations.services.operations import worker
from integrations.services.sync.engine import work_through_queue
from integrations.services.team import agents, data_sets, keys


def pages(count):
    return [sdk.Record(id=str(n), title=f"Page {n}", text=f"Body {n}") for n in range(count)]


def test_progress_is_polled_until_the_run_ends(root, source, scripted):
    scripted.listing = [*pages(3), sdk.Skipped("big", "It is <too> large.")]
    run = f"runs/{source.runs.get().pk}/"
    views = ("connections/", "runs/", run, f"{run}progress/")
    assert all("hx-trigger" in root.get(path).text for path in views)
    work_through_queue()
    assert not any("hx-trigger" in root.get(path).text for path in views)
    assert "3 added, 0 changed, 0 deleted, 1 skipped" in root.get("connections/").text
    assert "It is &lt;too&gt; large." in root.get(run).text


def test_polling_a_run_that_is_gone_reloads_the_page(root):
    assert root.get("runs/1/progress/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_a_missing_worker_is_mentioned_only_while_a_run_waits(root, access):
    assert "No worker" not in root.get("connections/").text
    connections.create(access, "scripted", {})
    assert "No worker" in root.get("connections/").text
    worker.note_alive()
    assert "No worker" not in root.get("connections/").text


def test_held_deletions_are_confirmed_on_the_runs_page(root, source, scripted):
    scripted.listing = pages(4)
    work_through_queue()
    scripted.listing = pages(1)
    root.post(f"connections/{source.pk}/sync/", {"full": ""})
    work_through_queue()
    run = Run.objects.get(full=True, held=3)
    assert "3 records are no longer listed" in root.get(f"runs/{run.pk}/").text
    root.post(f"runs/{run.pk}/confirm-deletions/")
    assert Record.objects.filter(deleted_at=None).count() == 1
    assert root.post(f"runs/{run.pk}/confirm-deletions/").status_code == 409


def test_a_connection_is_tested_paused_resumed_and_deleted(root, source, scripted):
    scripted.listing = pages(2)
    work_through_queue()
    own = f"connections/{source.pk}"
    assert "Passed" in root.htmx(f"{own}/test/").text
    assert "Resume" in root.post(f"{own}/pause/", follow=True).text
    assert "Resume it first" in root.post(f"{own}/sync/").text
    root.post(f"{own}/resume/")
    assert Connection.objects.get().status == "active"
    question = root.get(f"{own}/delete/").text
    assert "<li>2 records</li>" in question and "<li>1 run</li>" in question
    root.post(f"{own}/delete/")
    assert not Connection.objects.exists()


@pytest.mark.parametrize(
    ("referrer", "target"),
    [
        ("http://testserver/data-sets/handbook/runs/?page=2", "runs/?page=2"),
        ("http://elsewhere.invalid/runs/", "connections/"),
        ("http://testserver//elsewhere.invalid/", "connections/"),
    ],
)
def test_a_button_leads_back_to_its_page_on_this_site(root, source, referrer, target):
    reply = root.post(f"connections/{source.pk}/sync/", headers={"Referer": referrer})
    assert reply.url == f"/data-sets/handbook/{target}"


def test_a_connection_whose_plug_in_is_gone_is_listed(root, source):
    Connection.objects.update(integration="removed")
    assert "Unavailable" in root.get("connections/").text
    assert "is not installed" in root.get(f"connections/{source.pk}/edit/").text


@pytest.mark.parametrize(
    ("url", "is_link"),
    [
        ("https://example.invalid/a", True),
        ("javascript:void(0)", False),
        ("//example.invalid", False),
    ],
)
def test_outside_text_stays_text(root, source, scripted, url, is_link):
    markup = "<marquee>"
    scripted.listing = [sdk.Record(id=markup, title=markup, text=markup, data={markup: markup})]
    work_through_queue()
    Record.objects.update(url=url)
    html = root.get(f"records/{Record.objects.get().pk}/").text
    assert markup not in html + root.get("records/", {"q": markup}).text
    assert url in html
    assert (f'href="{url}"' in html) is is_link


def test_an_agents_life(root, source):
    shown = root.post("agents/", {"name": "Assistant", "access": "all"}).text
    key = re.search(r"tg_\w{20,}", shown)[0]
    agent = keys.authenticate(key).agent
    own = f"agents/{agent.pk}/"
    assert "/api/v1/data-sets/handbook/tools/search_records/" in shown
    assert key not in root.get(own).text + root.get("agents/").text

    root.post(own, {"name": "Reader"})
    root.post(f"{own}grants/{agent.grants.get().pk}/revoke/")
    assert (Agent.objects.get().name, agent.grants.count()) == ("Reader", 0)
    # Resolving would now answer 404.
    assert "/api/v1/data-sets/handbook/tools/" in root.post(f"{own}keys/").text
    root.post(f"{own}keys/{keys.authenticate(key).key_id}/revoke/")
    assert agent.keys.get().digest != keys.digest(key)
    root.post(f"{own}delete/")
    assert not Agent.objects.exists()


def test_lists_use_a_fixed_number_of_queries(root, access, scripted):
    scripted.listing = pages(2)

    def queries_after_adding(names):
        for name in names:
            connections.create(access, "scripted", {})
            agents.create(access, name, grant_all=True)
            data_sets.create(access.caller, name)
            data_sets.set_role(access, "viewer", user=User.objects.create_user(name).username)
        work_through_queue()
        counts = {}
        for path in ("/", "/people/", "connections/", "runs/", "records/", "agents/", "members/"):
            with CaptureQueriesContext(database) as queries:
                assert root.get(path).status_code == 200
            counts[path] = len(queries)
        return counts

    assert queries_after_adding("a") == queries_after_adding("bcdef")
