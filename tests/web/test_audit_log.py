import csv
import html
import re
import uuid
from datetime import UTC, datetime

import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext

from integrations.models import Call, DataSet
from integrations.services.calling import audit, calls
from integrations.services.team import agents


@pytest.fixture
def log(access, source):
    def add(tool, day=1, **fields):
        call = calls.new(access, source, tool, Call.Via.REST)
        moment = audit.first_id_at(datetime(2024, 5, day, 23, 59, 59, tzinfo=UTC))
        call.id = uuid.UUID(int=moment.int + Call.objects.count())
        for name, value in {"writes": False, "arguments": {}, "status": "failed", **fields}.items():
            setattr(call, name, value)
        call.save()

    return add


def tools_on(page):
    return re.findall(r"<code>(\w+)</code> on", page)


def link(page, rel):
    found = re.search(rf'rel="{rel}" href="(.+?)"', page)
    return found and f"calls/{html.unescape(found[1])}"


def test_each_filter_narrows_the_list_and_its_export(root, access, source, log):
    agent, _ = agents.create(access, "Assistant", grant_all=True)
    log("first", agent_id=agent.pk)
    log("second", day=2, writes=True, status="denied")
    log("third", day=3, connection_id=None)

    for query, expected in {
        f"agent={agent.pk}": ["first"],
        f"connection={source.pk}": ["second", "first"],
        "tool=THIRD": ["third"],
        "status=denied": ["second"],
        "writes=false": ["third", "first"],
        "since=2024-05-02&until=2024-05-02": ["second"],
        "since=0001-01-01&until=9999-12-31&writes=": ["third", "second", "first"],
    }.items():
        page = root.get(f"calls/?{query}").text
        export = html.unescape(re.search(r'href="([^"]+)">Export CSV', page)[1])
        rows = csv.DictReader(root.get(export).getvalue().decode("utf-8-sig").splitlines())
        assert tools_on(page) == [row["tool"] for row in rows] == expected, query


def test_a_filter_that_cannot_be_read_lists_and_exports_nothing(root, log):
    log("first")
    page = root.get("calls/?since=soon").text
    assert "Enter a valid date" in page and tools_on(page) == []
    assert root.get("calls/export/?since=soon").status_code == 400
    assert root.get("calls/?before=nonsense").status_code == 404


def test_pages_go_both_ways_by_key_and_only_waiting_calls_are_counted(root, log):
    for number in range(60):
        log(f"t{number}")

    with CaptureQueriesContext(database) as queries:
        first = root.get("calls/?status=failed").text
        counts = [query["sql"] for query in queries if "COUNT(" in query["sql"]]
    log("newest")
    second = root.get(link(first, "next")).text
    third = root.get(link(second, "next")).text

    assert all("'pending'" in sql for sql in counts)
    assert tools_on(first + second + third) == [f"t{number}" for number in range(59, -1, -1)]
    assert (link(first, "prev"), link(third, "next")) == (None, None)
    assert tools_on(root.get(link(third, "prev")).text) == tools_on(second)
    assert "status=failed" in link(third, "prev")


def test_retention_is_set_on_the_settings_page(root):
    assert "Give 1 to 3650 days" in root.post("settings/retention/", {"audit_days": 0}).text
    root.post("settings/retention/", {"audit_days": 7})
    assert DataSet.objects.get().audit_days == 7
    assert "kept for 7 days" in root.get("calls/").text
