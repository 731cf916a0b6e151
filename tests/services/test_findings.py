from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from integrations.models import Connection, Finding, Run
from integrations.sdk import Condition, IntegrationError, Record, Unobserved
from integrations.services.connecting import connections
from integrations.services.sync import findings as service
from integrations.services.sync import runs
from integrations.services.sync.engine import work_through_queue
from tests.monitors import findings, scripted_monitor, statuses
from tests.plugins import scripted_source

pytestmark = pytest.mark.database

URL = "http://127.0.0.1:1"  # The scripted monitor sends nothing.
DOWN = IntegrationError("transport", "No answer.")
FULL = Condition("full", "/data", "/data is 95% full", evidence={"percent": 95})
STOPPED = Condition("stopped", "ssh", "SSH is not running", severity="critical")
BOTH_OPEN = {("full", "/data"): "open", ("stopped", "ssh"): "open"}


@pytest.fixture
def monitor(register):
    register(made := scripted_monitor())
    made.sees = {"disks": [Record("sda"), FULL], "services": [Record("ssh"), STOPPED]}
    return made


@pytest.fixture
def watched(space, monitor):
    connection = space.connect("watched", url=URL, token="a-secret-token")
    assert space.sync(connection)["status"] == "succeeded"
    return connection


def test_a_failed_part_keeps_its_findings_and_inventory(space, monitor, watched):
    monitor.sees = {"disks": [Condition("hot", "sda", "Hot"), DOWN], "services": []}

    run = space.sync(watched)

    assert (run["status"], run["detail"]) == ("partial", "Not observed: disks. No answer.")
    assert statuses(space.api) == {
        ("full", "/data"): "open",
        ("hot", "sda"): "open",
        ("stopped", "ssh"): "resolved",
    }
    assert set(space.records()) == {"sda", "ssh"}


def test_an_outage_fails_the_run_and_is_looked_at_again_soon(space, monitor, watched):
    monitor.sees = {"disks": [DOWN], "services": [DOWN]}
    Connection.objects.update(failures=30)

    run = space.sync(watched)

    assert (run["status"], run["error_kind"]) == ("failed", "transport")
    assert statuses(space.api) == BOTH_OPEN
    assert watched["schedule"] == "5m"
    due = Connection.objects.get().next_run_at
    assert due - Run.objects.get(pk=run["id"]).finished_at <= timedelta(minutes=20)


def test_inventory_that_goes_is_not_held_for_a_person(space, monitor, watched):
    monitor.sees = {"disks": [], "services": []}

    run = space.sync(watched)

    assert (run["status"], run["deleted"], space.records()) == ("succeeded", 2, {})


def test_a_dry_run_and_a_cancelled_run_change_no_finding(space, monitor, watched):
    before = findings(space.api)
    monitor.sees = {"disks": [Condition("hot", "sda", "Hot")], "services": []}
    assert space.sync(watched, dry_run=True)["status"] == "succeeded"

    monitor.sees["disks"].append(lambda: runs.cancel(space.access, Run.objects.latest("pk")))
    assert space.sync(watched)["status"] == "cancelled"

    assert findings(space.api) == before


def test_a_preview_shows_inventory_and_stores_no_finding(space, monitor):
    body = {"integration": "watched", "config": {"url": URL}}

    preview = space.api.post("connections/preview/", json=body).json()

    assert [record["external_id"] for record in preview["records"]] == ["sda", "ssh"]
    assert not Finding.objects.exists()


def test_outside_text_is_scrubbed_storable_and_capped(space, monitor, watched):
    text = "a-secret-token\x00\ud800"
    monitor.sees["disks"] = [
        Condition(text, text, text, text, evidence={text: [text]}),
        Condition("big", "x" * 9000, "Big", evidence={"log": "y" * 99_000}),
    ]

    assert space.sync(watched)["status"] == "succeeded"

    reply = space.api.get("findings/", params={"status": "unresolved"})
    assert len(reply.json()["results"]) == 3
    assert "a-secret-token" not in reply.text
    assert len(reply.text) < 12_000


def test_filters(space, monitor, watched):
    monitor.sees["disks"] = []
    space.sync(watched)

    def kinds(**query):
        return {kind for kind, _ in findings(space.api, **query)}

    assert kinds(q="SSH running") == kinds(status="unresolved") == {"stopped"}
    assert kinds(status="resolved") == kinds(severity="warning") == kinds(q="95%") == {"full"}
    assert kinds(connection=watched["id"]) == {"full", "stopped"}
    assert kinds(connection=watched["id"] + 1) == kinds(q="\N{SNOWMAN}") == set()
    assert space.api.get("findings/", params={"status": "closed"}).status_code == 400


def test_only_an_operator_acknowledges_and_only_what_is_unresolved(space, monitor, watched):
    path = f"findings/{findings(space.api)['full', '/data']['id']}/acknowledge/"
    operator = space.member("operator")

    assert space.member(None).api.post(path).status_code == 404
    assert space.member("viewer").api.post(path).status_code == 403
    assert space.agent().post(path).status_code == 403
    assert operator.api.post(path).json()["acknowledged_by"] == operator.user.username
    assert space.api.post(path).json()["acknowledged_by"] == operator.user.username

    monitor.sees["disks"] = []
    space.sync(watched)
    assert space.api.post(path).status_code == 409


def test_an_agent_finds_only_what_it_was_granted(space, register, watched):
    register(scripted_source())
    source, other = space.connect("scripted"), space.connect("watched", url=URL)
    space.sync(other)
    agent = space.agent(access=None)
    space.grant(agent, connection=source["id"])
    assert agent.post("tools/search_findings/").status_code == 404
    assert findings(agent) == {}

    space.grant(agent, connection=watched["id"])
    call = agent.post("tools/search_findings/", json={"limit": 1}).json()

    result, [worst] = call["result"], call["result"]["findings"]
    assert (result["total"], result["truncated"], result["out_of_date"]) == (2, True, [])
    assert (worst["target"], worst["connection"]) == ("ssh", watched["id"])
    assert call["evidence"] == "Found 2 finding(s). The most urgent: SSH is not running."
    assert statuses(agent) == BOTH_OPEN
    elsewhere = agent.post("tools/search_findings/", json={"connection": other["id"]})
    assert elsewhere.json()["result"]["total"] == 0


def test_denying_the_tool_on_a_connection_hides_its_findings(space, monitor, watched):
    other = space.connect("watched", url=URL)
    space.sync(other)
    monitor.sees = {"disks": [DOWN]}
    space.sync(other)
    agent = space.agent()
    space.grant(agent, connection=watched["id"], tools={"search_findings": "deny"})

    result = agent.post("tools/search_findings/").json()["result"]

    assert {each["connection"] for each in result["findings"]} == {other["id"]}
    assert {each["connection"] for each in findings(agent).values()} == {other["id"]}
    assert result["out_of_date"] == [{"connection": other["id"], "reason": "No answer."}]


def test_only_findings_resolved_long_ago_are_forgotten(space, monitor, watched):
    monitor.sees = {"disks": [], "services": [Unobserved()]}
    space.sync(watched)
    long_ago = timezone.now() - service.RESOLVED_KEPT_FOR - timedelta(days=1)
    Finding.objects.update(last_seen=long_ago)
    Finding.objects.filter(status="resolved").update(resolved_at=long_ago)

    space.sync(watched)

    assert statuses(space.api) == {("stopped", "ssh"): "open"}


SEVERITIES = ["info", "warning", "critical"]
targets = st.sampled_from("abc")
looks = st.fixed_dictionaries(
    {
        "seen": st.lists(st.tuples(targets, st.sampled_from(SEVERITIES)), max_size=3),
        "blind": st.sets(targets, max_size=1),
        "fails": st.sampled_from([False, False, True]),
    }
)
steps = st.one_of(
    st.tuples(st.sampled_from(["run", "run", "dry run"]), st.tuples(looks, looks)),
    st.tuples(st.just("acknowledge"), targets),
)


def expect(model, category, seen, blind, fails):
    """The model maps a finding to its status, severity and number of openings."""
    for target in "abc":
        status, severity, openings = model.get((category, target), ("resolved", "info", 0))
        ranks = [SEVERITIES.index(level) for name, level in seen if name == target]
        if ranks:
            stays = status != "resolved" and max(ranks) <= SEVERITIES.index(severity)
            openings += status == "resolved"
            model[category, target] = status if stays else "open", SEVERITIES[max(ranks)], openings
        elif openings and not fails and target not in blind:
            model[category, target] = "resolved", severity, openings


@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(history=st.lists(steps, min_size=4, max_size=12))
def test_any_history_leaves_each_finding_in_the_right_state(space, monitor, history):
    Connection.objects.all().delete()
    access, model, identities, monitor.sees = space.access, {}, {}, {}
    connection = connections.create(access, "watched", {"url": URL})
    work_through_queue()
    for action, detail in history:
        if action == "acknowledge":
            for row in Finding.objects.filter(target=detail).exclude(status="resolved"):
                service.acknowledge(access, row)
                model[row.kind, detail] = "acknowledged", *model[row.kind, detail][1:]
        else:
            for category, look in zip("xy", detail, strict=True):
                monitor.sees[category] = [
                    *(Condition(category, t, "Wrong", severity=s) for t, s in look["seen"]),
                    *map(Unobserved, look["blind"]),
                    *([DOWN] if look["fails"] else []),
                ]
                if action == "run":
                    expect(model, category, **look)
            runs.request(access, connection, dry_run=action == "dry run")
            work_through_queue()
        rows = list(Finding.objects.all())
        assert {(r.kind, r.target): (r.status, r.severity, r.times_opened) for r in rows} == model
        for row in rows:
            identity = row.pk, row.first_seen
            assert identities.setdefault((row.kind, row.target), identity) == identity
            assert row.first_seen <= row.opened_at <= row.last_seen
            assert (row.resolved_at is not None) == (row.status == "resolved")
            assert row.status == "resolved" or bool(row.acknowledged_by) == (row.status != "open")
