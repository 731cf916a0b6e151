"""What all lists share: filters, pages, and confirmations that count."""

import html
import re
from types import SimpleNamespace

import pytest

from integrations.models import Agent, Connection, Record, Run, Tombstone
from integrations.services.connecting import connections
from integrations.services.sync import deletions
from integrations.web import paging
from tests import crowd

pytestmark = pytest.mark.database


@pytest.fixture
def ids(access, register):
    register("tests.offline", "tests.lookout")
    return crowd.add_rare(access, 3)


def names(reply):
    return [str(each) for each in reply.context["page"]]


def test_a_long_list_is_paged_without_a_total_until_its_end_is_near(root, access):
    count = paging.COUNTED_AHEAD + 30
    Agent.objects.bulk_create(Agent(data_set=access.data_set, name=f"a{n}") for n in range(count))

    first, last = root.get("agents/?q=A"), root.get("agents/?q=A&page=999")

    assert "1 to 25<" in first.text and 'rel="next" href="?q=A&amp;page=2"' in first.text
    assert f"276 to {count} of {count}" in last.text and 'rel="next"' not in last.text
    assert names(last) == ["a4", "a3", "a2", "a1", "a0"]


def test_connections_are_found_by_name_in_any_case_by_integration_and_by_status(root, access, ids):
    Connection.objects.filter(pk=ids["source"]).update(name="Élan (100%)", status="paused")

    for query in ("q=éLAN", "q=(100%25)", "integration=archive", "status=PAUSED"):
        assert names(root.get(f"connections/?{query}")) == ["Élan (100%)"], query
    assert "Nothing matches" in root.get("connections/?q=é.an").text


def test_of_many_connections_one_is_chosen_by_its_name(root, access, ids):
    assert 'name="connection"' in root.get("runs/").text
    crowd.add_usual(access, crowd.Size.of_each(150))

    def shown(typed):
        reply = root.get("runs/", {"connection_name": typed})
        return reply.text, {run.connection.name for run in reply.context["page"]}

    assert 'name="connection_name"' in shown("")[0] and 'name="connection"' not in shown("")[0]
    assert shown("SELDOM 0")[1] == {"Seldom 0"}
    assert "Several have that name" in shown("usual 6")[0]
    assert "Many have that name" in shown("usual")[0]
    assert "None has that name" in shown("thimble")[0]
    assert 'value="Seldom 0"' in root.get(f"runs/?connection={ids['source']}").text


@pytest.mark.django_db(transaction=True)
def test_a_connection_beyond_the_first_page_can_be_granted(root, access, ids):
    crowd.add_usual(access, crowd.Size.of_each(50))
    option = r'<option value="connection:\d+">Usual 54<'

    assert not re.search(option, root.get(f"agents/{ids['agent']}/grants/").text)
    assert re.search(option, root.get(f"agents/{ids['agent']}/grants/?find=54").text)


@pytest.mark.django_db(transaction=True)
def test_confirmations_count_what_is_lost(root, ids):
    Run.objects.filter(pk=ids["run"]).update(held=1200)
    Agent.objects.get(pk=ids["agent"]).grants.update(tools={"read": "deny", "write": "ask"})

    for path, expected in {
        "connections/{source}/delete/": ["3 records", "3 deleted records", "3 runs"],
        "connections/{monitor}/delete/": ["3 findings"],
        "agents/{agent}/delete/": ["1 working key<", "1 grant<"],
        "agents/{agent}/grants/": ["You lose its 2 policies"],
        "runs/{run}/": ["Delete 1,200 records of Seldom 0?"],
    }.items():
        text = html.unescape(root.get(path.format(**ids)).text)
        assert all(each in text for each in expected), path


def test_a_deletion_that_is_cut_off_leaves_a_paused_connection(access, ids, monkeypatch):
    def die(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(deletions, "BURIED_AT_ONCE", 2)
    source = Connection.objects.filter(pk=ids["source"])
    source.update(encrypted_cursor="somewhere")
    records = set(Record.objects.values_list("pk", flat=True))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(connections, "time", SimpleNamespace(sleep=die))
        connections.delete(access, source.get())

    assert (source.get().status, source.get().encrypted_cursor) == ("paused", "")
    assert (Record.objects.count(), Tombstone.objects.count()) == (4, 2)
    connections.delete(access, source.get())
    assert not source.exists() and not Record.objects.exists()
    assert set(Tombstone.objects.values_list("pk", flat=True)) == records
