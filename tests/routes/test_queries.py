"""No page or list route asks the database more often when there is more to show."""

import threading
from dataclasses import replace

import pytest
from django.contrib.auth.models import User
from django.db.backends.utils import CursorWrapper

from integrations.services import revision
from integrations.services.access import Caller, enter
from integrations.services.calling import audit, catalogues
from tests import crowd, crowd_routes
from tests.routes import table
from tests.routes.table import Route


@pytest.fixture
def queries(monkeypatch):
    """Of every thread that serves a request."""
    seen, execute = [], CursorWrapper._execute

    def noting(self, sql, *rest):
        if threading.current_thread().name != "audit" and sql.startswith("SELECT"):
            seen.append(sql)
        return execute(self, sql, *rest)

    monkeypatch.setattr(CursorWrapper, "_execute", noting)
    monkeypatch.setattr(catalogues, "refresh_if_stale", lambda *_: None)  # It goes by the clock.
    return seen


def test_more_rows_take_no_more_queries(site, register, queries, monkeypatch):
    register("tests.lookout")
    access = enter(Caller(user=User.objects.get(username="root")), site.ids["slug"])
    ids = {f"rare_{name}": pk for name, pk in crowd.add_rare(access, 30).items()}
    routes = {
        replace(route, body=None): ""
        for route in [*table.PAGES, *table.API]
        # An export reads the whole log, a batch at a time.
        if route.method == "GET" and "superuser" in route.allowed and "export" not in route.path
    }
    for under, expected in [
        (table.DATA_SET, crowd_routes.PAGES),
        (table.API_DATA_SET, crowd_routes.API),
    ]:
        for path, text in expected.items():
            routes[Route("GET", under + path.replace("{", "{rare_"), table.VIEWER)] = text
    pages = {route.path for route in routes if route.path.startswith(table.DATA_SET)}
    monkeypatch.setattr("tests.routes.conftest.PAGE_PATHS", pages | {p.path for p in table.PAGES})

    def count(route):
        audit.flush()
        revision.bump()  # So that nothing comes from a toolbox.
        queries.clear()
        reply = site.ask("superuser", route, **ids)
        assert reply.status_code < 400 or reply.status_code == route.gives, route
        assert routes[route] in reply.text, route
        return len(queries)

    crowd.add_usual(access, crowd.Size.of_each(30))
    few = {str(route): count(route) for route in routes}
    crowd.add_usual(access, crowd.Size.of_each(300))
    many = {str(route): count(route) for route in routes}

    assert {name: (few[name], n) for name, n in many.items() if n > few[name]} == {}
    assert {name: n for name, n in many.items() if n > 30} == {}
