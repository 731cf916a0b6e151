"""Every route of a data set, against every role."""

import re
from datetime import timedelta

import pytest
from django.db import transaction
from django.test import Client
from django.urls import resolve

from integrations.models import Call, Finding, Record, Role, Run
from integrations.sdk import ToolDef
from integrations.services.access import enter
from integrations.services.calling import audit, calls
from integrations.services.connecting import connections
from integrations.services.team import agents, data_sets
from integrations.web import urls
from tests.plugins import scripted_provider

FORM = {"name": "root", "access": "all", "kind": "user", "role": "admin"}
LEAST_ROLE = {
    "GET ": "viewer",
    "GET connections/": "viewer",
    "GET connections/add/": "admin",
    "GET connections/add/scripted/": "admin",
    "POST connections/add/scripted/": "admin",
    "GET connections/{connection}/edit/": "admin",
    "POST connections/{connection}/edit/": "admin",
    "POST connections/{connection}/test/": "operator",
    "POST connections/{connection}/sync/": "operator",
    "POST connections/{connection}/dry-run/": "operator",
    "GET connections/{connection}/schedule/": "admin",
    "POST connections/{connection}/schedule/": "admin",
    "POST connections/try-manual/": "admin",
    "POST connections/{connection}/pause/": "admin",
    "POST connections/{connection}/resume/": "admin",
    "POST connections/{connection}/connect/": "admin",
    "GET connections/{connection}/disconnect/": "admin",
    "POST connections/{connection}/disconnect/": "admin",
    "GET connections/{connection}/delete/": "admin",
    "POST connections/{connection}/delete/": "admin",
    "GET runs/": "viewer",
    "GET runs/?connection={connection}": "viewer",
    "GET runs/{run}/": "viewer",
    "GET runs/{run}/progress/": "viewer",
    "POST runs/{run}/cancel/": "operator",
    "POST runs/{run}/restore/": "operator",
    "POST runs/{run}/confirm-deletions/": "operator",
    "GET records/": "viewer",
    "GET records/?connection={connection}": "viewer",
    "GET records/{record}/": "viewer",
    "GET records/deleted/": "viewer",
    "GET records/deleted/?connection={connection}": "viewer",
    "POST records/{deleted}/restore/": "operator",
    "POST connections/{provider}/test/": "operator",
    "GET connections/{provider}/tools/": "viewer",
    "POST connections/{provider}/tools/": "admin",
    "POST connections/{provider}/tools/refresh/": "operator",
    "GET findings/": "viewer",
    "GET findings/?connection={connection}": "viewer",
    "GET findings/{finding}/": "viewer",
    "POST findings/{finding}/acknowledge/": "operator",
    "GET tools/": "viewer",
    "GET tools/{tool}/": "viewer",
    "GET tools/{tool}/?json": "viewer",
    "POST tools/{tool}/": "operator",
    "POST tools/{tool}/?json": "operator",
    "GET approvals/": "viewer",
    "GET approvals/news/": "viewer",
    "GET calls/": "viewer",
    "GET calls/?agent={agent}": "viewer",
    "GET calls/export/": "viewer",
    "GET calls/export/?agent={agent}": "viewer",
    "POST calls/{call}/approve/": "operator",
    "POST calls/{call}/deny/": "operator",
    "POST calls/{call}/undo/": "operator",
    "POST writes/stop/": "operator",
    "POST writes/resume/": "admin",
    "GET agents/{agent}/grants/": "viewer",
    "POST agents/{agent}/grants/add/": "admin",
    "GET agents/{agent}/grants/{grant}/": "viewer",
    "POST agents/{agent}/grants/{grant}/": "admin",
    "POST agents/{agent}/grants/{grant}/revoke/": "admin",
    "GET agents/": "viewer",
    "POST agents/": "admin",
    "GET agents/{agent}/": "viewer",
    "POST agents/{agent}/": "admin",
    "GET agents/{agent}/delete/": "admin",
    "POST agents/{agent}/delete/": "admin",
    "POST agents/{agent}/keys/": "admin",
    "POST agents/{agent}/keys/{key}/revoke/": "admin",
    "GET members/": "viewer",
    "POST members/": "admin",
    "POST members/{member}/remove/": "admin",
    "GET settings/": "admin",
    "POST settings/": "admin",
    "POST settings/retention/": "admin",
    "GET settings/delete/": "admin",
    "POST settings/delete/": "admin",
}


@pytest.fixture(autouse=True)
def provider(space, register):
    """With `space`, rows are committed, as they must be for the gate's threads to see them."""
    register(scripted_provider(tools=[ToolDef("search", writes=False)]))


@pytest.fixture
def access(space, scripted):
    return space.access


def fill(access):
    provider = connections.create(access, "provider", {}, name=access.data_set.name)
    connection = connections.create(access, "scripted", {})
    Run.objects.update(held=1)
    agent, _ = agents.create(access, "Assistant", grant_all=True)
    record = Record.objects.create(
        connection=connection, data_set=access.data_set, synced_at=connection.created_at
    )
    now = record.synced_at
    deleted = connection.records.create(
        data_set=access.data_set, external_id="gone", synced_at=now, deleted_at=now
    )
    seen = dict.fromkeys(["first_seen", "last_seen", "opened_at"], connection.created_at)
    finding = Finding.objects.create(connection=connection, **seen)
    # It waits, but with no arguments stored, so approving it sends nothing.
    call = calls.new(access, connection, "write", Call.Via.REST)
    call.writes, call.arguments, call.expires_at = True, {}, call.created_at + timedelta(days=1)
    call.agent_id = agent.pk
    call.save()
    return {
        "provider": provider.pk,
        "tool": f"{provider.slug}_search",
        "call": call.pk,
        "grant": agent.grants.get().pk,
        "connection": connection.pk,
        "run": connection.runs.get().pk,
        "record": record.pk,
        "finding": finding.pk,
        "deleted": deleted.pk,
        "agent": agent.pk,
        "key": agent.keys.get().pk,
        "member": access.data_set.memberships.get(user=access.caller.user).pk,
    }


def ask(browser, route, ids, under=""):
    method, path = route.format(**ids).split(" ")
    if path.endswith("refresh/"):
        return browser.post(under + path)  # Another thread saves the list, so no lock may be held.
    with transaction.atomic():
        reply = browser.post(under + path, FORM) if method == "POST" else browser.get(under + path)
        transaction.set_rollback(True)
    audit.flush()
    return reply


def may(role, route):
    return Role(role).rank >= Role(LEAST_ROLE[route]).rank


def test_the_table_covers_every_route(access):
    ids = fill(access)
    paths = [route.format(**ids).split(" ")[1].partition("?")[0] for route in LEAST_ROLE]
    covered = {resolve(f"/data-sets/handbook/{path}").url_name for path in paths}
    declared = {getattr(route, "name", None) for route in urls._data_set + urls._connections}
    assert covered == declared - {None}


@pytest.mark.parametrize("role", Role.values)
def test_each_role_can_do_exactly_its_share(access, member, role):
    browser, ids = member(role), fill(access)
    for route in LEAST_ROLE:
        # This connection has no tokens to forget, which only an admin gets far enough to hear.
        allowed = (409,) if re.fullmatch("POST .*/disconnect/", route) else (200, 302)
        allowed = (409,) if route.endswith("/dry-run/") else allowed  # The first run is queued.
        expected = allowed if may(role, route) else (403,)
        assert ask(browser, route, ids).status_code in expected, route


@pytest.mark.parametrize("role", ["viewer", "operator"])
def test_pages_offer_nothing_that_the_role_would_be_refused(access, member, role):
    browser, ids = member(role), fill(access)
    allowed = {route.format(**ids) for route in LEAST_ROLE if may(role, route)}
    for route in [route for route in allowed if route.startswith("GET")]:
        html = ask(browser, route, {}).getvalue().decode()
        for attribute, path in re.findall(r'(href|action)="/data-sets/handbook/([^"]*)"', html):
            assert f"{'GET' if attribute == 'href' else 'POST'} {path}" in allowed, route
        assert not re.search(r'<form method="post"(?![^>]*action=)', html), route


def test_outsiders_find_nothing_and_strangers_are_asked_to_sign_in(access, member):
    outsider, ids = member(None), fill(access)
    for route in LEAST_ROLE:
        assert ask(outsider, route, ids).status_code == 404, route
        reply = ask(Client(), route, ids, under="/data-sets/handbook/")
        assert reply["Location"].startswith("/login/?next=/"), route
    assert "Handbook" not in outsider.get("/").text


def test_the_rows_of_another_data_set_are_not_found(access, root):
    foreign = fill(enter(access.caller, data_sets.create(access.caller, "Other").slug))
    too_large = dict.fromkeys(foreign, 10**30)
    for route in [route for route in LEAST_ROLE if "{" in route]:
        for ids in (foreign, too_large):
            assert ask(root, route, ids).status_code == 404, route


def test_pages_have_no_inline_code_and_are_not_cached(access, root):
    ids = fill(access)
    for route in [route for route in LEAST_ROLE if route.startswith("GET")]:
        reply = ask(root, route, ids)
        html = reply.getvalue().decode()
        assert not re.search(r"<script(?! src=)|<style|\s(style|on\w+|hx-on\S*)=", html), route
        assert "no-store" in reply["Cache-Control"]
