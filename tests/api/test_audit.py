import csv
import io
from datetime import timedelta

import pytest
from django.utils import timezone

from integrations.models import Call
from integrations.services.calling import audit
from tests.plugins import Remote
from tests.servers.processes import wait_until

pytestmark = pytest.mark.database


@pytest.fixture
def agent(space, register, upstream):
    """It has made a read that worked, one that failed and a write that waits."""
    register(Remote)
    upstream.routes["/data"] = [1]
    space.connect("remote", base_url=upstream.url)
    agent = space.agent(name='=HYPERLINK("x");é')
    agent.post("tools/remote_read/")
    agent.post("tools/remote_read/", json={"path": "missing"})
    agent.post("tools/remote_write/", json={"value": "a,b\n"})
    return agent


def test_reads_reach_the_log_without_anyone_asking(agent):
    assert wait_until(lambda: Call.objects.count() == 3)


def test_filters(space, agent):
    def found(**query):
        return [c["status"] for c in space.api.get("calls/", params=query).json()["results"]]

    assert found(agent=agent.id, since="2020-01-01") == ["pending", "failed", "succeeded"]
    assert found(tool="READ", status="failed") == ["failed"]
    assert found(writes="true") == ["pending"]
    assert found(until="2020-01-01T00:00:00Z") == found(connection=999) == []


def test_the_export_keeps_text_as_text(space, agent):
    export = space.api.get("calls/export/").content.decode("utf-8-sig")

    rows = list(csv.DictReader(io.StringIO(export)))
    assert [row["tool"] for row in rows] == ["write", "read", "read"]
    assert rows[0]["caller"] == "'" + '=HYPERLINK("x");é'
    assert rows[0]["arguments"] == '{"value":"a,b\\n"}'


def test_retention_removes_old_entries_but_nothing_that_waits(space, agent, monkeypatch):
    assert space.api.patch("", json={"audit_days": 0}).status_code == 400
    space.api.patch("", json={"audit_days": 2})
    audit.flush()
    now = timezone.now()

    for days, left in [(1, 3), (3, 1)]:
        monkeypatch.setattr(timezone, "now", lambda days=days: now + timedelta(days))
        audit.prune()
        assert Call.objects.count() == left
