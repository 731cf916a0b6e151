"""Marks `storage` on each test that reaches a database or broker, going by what it uses."""

import os
import sys

import pytest

_DATABASE_FIXTURES = {"db", "transactional_db", "live_server", "django_db_setup"}
_REAL_PROCESSES = "tests.servers.tidegate"


def pytest_configure(config):
    config.addinivalue_line("markers", "storage: reaches a database or broker; set automatically")
    config.addinivalue_line("markers", "sqlite: is about the SQLite files, so it runs only on them")


@pytest.hookimpl(tryfirst=True)  # Before -m is applied.
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("sqlite") and os.environ.get("TEST_DATABASE_URL"):
            item.add_marker(pytest.mark.skip("It is about the SQLite files."))
        if _uses_the_database(item) or _starts_tidegate(item):
            item.add_marker(pytest.mark.storage)


def _uses_the_database(item):
    is_marked = item.get_closest_marker("django_db") or item.get_closest_marker("database")
    return is_marked or _DATABASE_FIXTURES & set(item.fixturenames)


def _starts_tidegate(item):
    """Whether its module, or that of one of its fixtures, has the means to."""
    fixtures = [each for found in item._fixtureinfo.name2fixturedefs.values() for each in found]
    modules = {item.module, *(sys.modules[fixture.func.__module__] for fixture in fixtures)}
    used = [value for module in modules for value in vars(module).values() if callable(value)]
    return any(getattr(value, "__module__", "") == _REAL_PROCESSES for value in used)
