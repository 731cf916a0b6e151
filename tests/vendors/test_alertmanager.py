"""Against a real Alertmanager."""

import pytest

from tests.monitors import findings, statuses
from tests.servers.prometheus import AlertmanagerServer

LABELS = {"alertname": "DiskFull", "instance": "db1", "severity": "page"}
NAME = ("alert", "db1")


def test_an_alert_opens_outlasts_an_outage_resolves_and_reopens(space, tmp_path):
    server = AlertmanagerServer(tmp_path)
    connection = space.connect("alertmanager", url=server.url, warm_up_seconds=3600)
    with server.running():
        assert space.verify(connection).json()["detail"].startswith("Alertmanager 0.")
        server.fire(LABELS, annotations={"summary": "The disk is full"})
        assert space.sync(connection)["status"] == "partial"
    first = findings(space.api)[NAME]
    assert (first["summary"], first["severity"]) == ("The disk is full", "critical")
    assert list(space.records()) == ["receiver:nobody"]

    assert space.sync(connection)["error_kind"] == "transport"
    assert statuses(space.api) == {NAME: "open"}

    with server.running():
        # The restart has lost the alert, which proves nothing yet.
        assert space.sync(connection)["status"] == "partial"
        [stale] = space.api.post("tools/search_findings/").json()["result"]["out_of_date"]
        assert "just started" in stale["reason"]
        assert statuses(space.api) == {NAME: "open"}
        space.edit(connection, config={"warm_up_seconds": 0})
        assert space.sync(connection)["status"] == "succeeded"
        assert statuses(space.api) == {NAME: "resolved"}
        server.fire(LABELS | {"severity": "warning"})
        space.sync(connection)
    again = findings(space.api)[NAME]
    assert (again["id"], again["status"], again["times_opened"]) == (first["id"], "open", 2)


@pytest.fixture
def agent(space, alertmanager):
    space.connect("alertmanager", url=alertmanager.url)
    alertmanager.fire(LABELS)
    alertmanager.fire(LABELS | {"instance": "db2"})
    return space.agent()


@pytest.fixture
def silenced(space, agent, alertmanager):
    arguments = {"labels": {"instance": "db1", "alertname": "DiskFull"}, "comment": "Cleaning up"}
    call = agent.post("resolve/alertmanager/silence/", json=arguments).json()
    assert (call["status"], alertmanager.ask("v2/silences")) == ("pending", [])
    return space.decide(call, "approve").json()


def read(agent, tool, **arguments):
    return agent.post(f"resolve/alertmanager/{tool}/", json=arguments).json()["result"]


def test_a_silence_waits_for_approval_and_undo_expires_it(space, agent, silenced):
    id = silenced["result"]["id"]
    [alert] = read(agent, "alerts", labels={"instance": "db1"})["alerts"]
    assert (alert["state"], alert["silenced_by"]) == ("suppressed", [id])
    assert read(agent, "alerts", limit=1)["truncated"]
    assert [each["id"] for each in read(agent, "silences")["silences"]] == [id]

    assert space.decide(silenced, "undo").json()["status"] == "succeeded"

    assert read(agent, "silences")["total"] == 0


@pytest.mark.parametrize("change", [{"comment": "Mine now"}, {"endsAt": "2099-01-01T00:00:00Z"}])
def test_undo_refuses_a_silence_that_was_changed(space, agent, alertmanager, silenced, change):
    [silence] = alertmanager.ask("v2/silences")
    alertmanager.ask("v2/silences", "POST", json=silence | change)

    undo = space.decide(silenced, "undo")

    assert "changed since" in undo.text
    assert read(agent, "silences")["total"] == 1


@pytest.mark.parametrize("labels", [{}, {"job": ""}])
def test_a_silence_for_everything_is_refused(agent, labels):
    arguments = {"labels": labels, "comment": "All"}
    assert agent.post("resolve/alertmanager/silence/", json=arguments).status_code == 400
