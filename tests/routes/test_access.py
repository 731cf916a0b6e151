"""Every route in `table.py`, with every method, as every kind of caller."""

import re
import uuid

import pytest
from django.urls import URLResolver, get_resolver, resolve

from integrations.api import front
from project.asgi import application
from tests.routes.table import ANYONE, API, API_DATA_SET, DATA_SET, PAGES, PERSON

ROUTES = PAGES + API
EVERY_DATA_SET = ("/", "/api/v1/data-sets/", "/metrics")
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "HEAD")


def declared(patterns, prefix=""):
    for each in patterns:
        route = prefix + str(each.pattern).removeprefix("^" if prefix else "")
        yield from declared(each.url_patterns, route) if isinstance(each, URLResolver) else [route]


def served_by(site, route):
    """The pattern that matches it, or its path if the front answers it alone."""
    path = route.path.format(**site.ids).partition("?")[0]
    return (
        path
        if path.startswith((*application._mounts, *front._HEALTH_PATHS))
        else resolve(path).route
    )


def outcome(reply):
    return (
        "sign in" if reply.headers.get("location", "").startswith("/login/?") else reply.status_code
    )


def refusal(who, route):
    """No role means 404, so that nothing is told about what exists."""
    if route in PAGES and who not in PERSON:
        return "sign in"
    if who == "anonymous":
        return 401
    is_inside = "{slug}" in route.path or route.path.startswith("/calls/")
    return 404 if is_inside and who in ("outsider", "other agent") else 403


def test_the_table_knows_every_route(site):
    known = {served_by(site, route) for route in ROUTES}
    asked = [(route.method, route.path.format(**site.ids).partition("?")[0]) for route in ROUTES]

    patterns = {each for each in declared(get_resolver().url_patterns) if f"/{each}" not in known}
    assert {*patterns, *front._HEALTH_PATHS} - known == set()
    for prefix in application._mounts:
        assert any(path.startswith(prefix) for path in known), prefix
    for method, pattern, _ in front._PATTERNS:
        assert any(used == method and pattern.fullmatch(path) for used, path in asked), pattern


@pytest.mark.parametrize("who", sorted(ANYONE))
def test_each_caller_gets_exactly_their_share_and_a_refusal_changes_nothing(site, upstream, who):
    wrong = []
    for route in ROUTES:
        upstream.seen.clear()
        got, changed = outcome(site.ask(who, route)), site.put_back()
        if who in route.allowed:
            is_right = got == route.gives if route.gives else got in (200, 201, 202, 204, 302)
        else:
            is_right = got == refusal(who, route) and not changed and not upstream.seen
        if not is_right:
            wrong.append(f"{route} gave {got} and changed {changed}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("who", ["anonymous", "superuser"])
def test_no_route_has_a_method_that_the_table_lacks(site, who):
    listed = {(route.method, served_by(site, route)) for route in ROUTES}
    listed |= {("HEAD", view) for method, view in listed if method == "GET"}
    wrong = []
    for view, route in {served_by(site, route): route for route in ROUTES}.items():
        for method in (each for each in METHODS if (each, view) not in listed):
            got = outcome(site.ask(who, route, method))
            if got != 405 and (who == "superuser" or got not in (401, 403, 404, "sign in")):
                wrong.append(f"{method} {route.path} gave {got}")
    assert not wrong, "\n".join(wrong)
    assert site.put_back() == []


@pytest.mark.database
def test_nothing_of_another_data_set_is_reached_through_this_one(site):
    """As a superuser, who may use both, so that only the slug can keep them apart."""
    wrong = []
    for route in (route for route in ROUTES if route.path.startswith((DATA_SET, API_DATA_SET))):
        for name in set(re.findall(r"{(\w+)}", route.path)) - {"slug"}:
            absent = 10**30 if isinstance(site.ids[name], int) else uuid.uuid4()
            for id in (site.foreign[name], absent):
                if (got := outcome(site.ask("superuser", route, **{name: id}))) != 404:
                    wrong.append(f"{route} gave {got} for the {name} {id}")
    assert not wrong, "\n".join(wrong)
    assert site.put_back() == []


def test_nobody_reaches_the_key_of_another_person(site):
    for route in (route for route in ROUTES if "{own_key}" in route.path):
        for key in (site.own_keys["viewer"], site.ids["key"]):
            assert site.ask("superuser", route, own_key=key).status_code == 404, route
    assert site.put_back() == []


def test_pages_offer_nothing_that_the_role_would_be_refused(site):
    for who in ("viewer", "operator", "admin"):
        allowed = {(r.method, served_by(site, r)) for r in PAGES if who in r.allowed}
        for route in (r for r in PAGES if r.method == "GET" and who in r.allowed):
            html, here = site.ask(who, route).text, route.path.format(**site.ids)
            offered = re.findall(r'(href|action)="(/(?!static/|api/)[^"?#]*)', html)
            if re.search(r'<form method="post"(?![^>]*action=)', html):
                offered.append(("action", here.partition("?")[0]))
            for attribute, path in offered:
                method = "GET" if attribute == "href" else "POST"
                assert (method, resolve(path).route) in allowed, (who, str(route), path)


def test_pages_have_no_inline_code_and_are_not_cached(site):
    for route in (route for route in PAGES if route.method == "GET" and not route.gives):
        reply = site.ask("superuser", route)
        assert not re.search(r"<script(?! src=)|<style|\s(style|on\w+|hx-on\S*)=", reply.text), (
            route
        )
        assert "no-store" in reply.headers["Cache-Control"], route


def test_lists_of_all_data_sets_leave_out_those_without_a_role(site):
    for route in (r for r in ROUTES if r.method == "GET" and r.path in EVERY_DATA_SET):
        shown = site.ask("outsider", route).text
        assert ("elsewhere" in shown, "harbour" in shown.lower()) == (True, False), route
