"""Expiry, last use, rotation and rate limits."""

import io
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from integrations.models import Agent, ApiKey, Event
from integrations.models.keys import RateWindow
from integrations.services import revision
from integrations.services.access import Caller
from integrations.services.team import key_changes, key_use, keys
from tests.host import client_for
from tests.mcp_server.wire import Wire
from tests.servers.processes import wait_until
from tests.servers.tidegate import Tidegate

pytestmark = pytest.mark.database
OWN = "/api/v1/keys/"


@pytest.fixture
def later(monkeypatch):
    """Moves the clock, and nothing in the database."""
    real = timezone.now
    return lambda **span: monkeypatch.setattr(timezone, "now", lambda: real() + timedelta(**span))


def post(client, path, **body):
    return client.post(client.base_url.join(path), json=body)


def holder(space, response, under=OWN):
    """A client with the key that was just issued."""
    assert response.status_code == 201, response.text
    client = space.client(response.json()["key"])
    client.row, client.under = response.json(), under
    client.path = f"{under}{client.row['id']}/"
    return client


def own_key(space, by=None, **terms):
    return holder(space, post(by or space.api, OWN, **terms))


def agent_key(space, **terms):
    under = f"agents/{space.agent().id}/keys/"
    return holder(space, post(space.api, under, **terms), under)


def rotated(space, old, by=None, **body):
    return holder(space, post(by or space.api, f"{old.path}rotate/", **body), old.under)


def on_every_surface(client):
    return [client.get("tools/"), client.get("calls/"), Wire(client.row["key"]).send()]


def statuses(client):
    return {response.status_code for response in on_every_surface(client)}


def propose(client):
    call = client.post("resolve/lookup/write/").json()
    assert call["status"] == "pending"
    return call


def life(client):
    start, end = (datetime.fromisoformat(client.row[n]) for n in ("created_at", "expires_at"))
    return round((end - start) / timedelta(days=1))


def test_a_key_expires_while_its_toolbox_is_cached(space, later):
    agent = agent_key(space, expires_at="1 hour")
    assert statuses(agent) == {200}
    before = revision.current()

    later(minutes=61)

    for response in on_every_surface(agent):
        assert response.status_code == 401 and "expired on" in response.text
    assert revision.current() == before
    assert space.api.get("agents/").json()["results"][0]["keys"][-1]["status"] == "expired"


@pytest.mark.parametrize(
    "terms",
    [
        *({"expires_at": typed} for typed in ("2001-01-01", "soon", "999999 years", "0 days")),
        *({"requests_per_minute": limit} for limit in (0, 10**12, "many")),
        {"name": "x" * 101},
    ],
)
def test_bad_terms_are_named_and_make_nothing(space, terms):
    for path in (OWN, "agents/"):
        response = post(space.api, path, **{"name": "A"} | terms)
        assert (response.status_code, list(response.json()["errors"])) == (400, list(terms))
    assert (ApiKey.objects.count(), Agent.objects.count()) == (1, 0)


def test_the_waiting_call_of_an_expired_key_is_denied(space, remote, upstream, later):
    agent = agent_key(space, expires_at="1 hour")
    call = propose(agent)
    later(hours=2)
    assert statuses(rotated(space, agent, grace="1 day")) == {200}
    assert statuses(agent) == {401}

    assert "expired" in space.decide(call, "approve").json()["detail"]
    assert space.api.get(f"calls/{call['id']}/").json()["status"] == "denied"
    assert upstream.seen == []


def test_last_use_is_stored_once_a_minute_and_keeps_the_revision(space):
    agent = agent_key(space)
    row, before = ApiKey.objects.filter(pk=agent.row["id"]), revision.current()

    def use():
        statuses(agent)
        key_use._writer.submit(int).result()
        return row.get().last_used_at

    assert agent.row["last_used_at"] is None
    first = use()
    assert first and use() == first
    key_use._next_note.clear()
    assert use() > first
    assert revision.current() == before and not RateWindow.objects.exists()


def test_rotation_keeps_the_terms_and_ends_the_old_key_after_its_grace(space, later):
    old = agent_key(space, name="CI", expires_at="30 days", requests_per_minute=500)
    later(days=20)
    new = rotated(space, old, grace="1 hour")

    assert (new.row["name"], new.row["requests_per_minute"], life(new)) == ("CI", 500, 30)
    assert statuses(old) == statuses(new) == {200}
    assert post(space.api, f"{old.path}rotate/").status_code == 409
    later(days=20, hours=2)
    assert "replaced it" in old.get("tools/").json()["detail"]

    newest = rotated(space, new)
    assert (statuses(new), statuses(newest), life(newest)) == ({401}, {200}, 30)

    later(days=51)
    key_changes.prune()
    assert list(ApiKey.objects.filter(name="CI").values_list("pk")) == [(newest.row["id"],)]


def test_grace_is_bounded_and_never_lengthens_a_life(space, later):
    old = agent_key(space, expires_at="1 hour")
    for grace in ("31 days", "12", "a while"):
        assert "grace" in post(space.api, f"{old.path}rotate/", grace=grace).json()["errors"]
    rotated(space, old, grace="7 days")
    later(hours=2)
    assert statuses(old) == {401}


def test_waiting_calls_outlive_rotations_but_not_a_revocation(space, remote, upstream, later):
    first = agent_key(space)
    before, revoked = propose(first), propose(first)
    second = rotated(space, first, grace="1 hour")
    during = propose(first)
    rotated(space, second)
    later(hours=2)

    for call in (before, during):
        assert space.decide(call, "approve").json()["status"] == "succeeded"
    assert space.api.delete(first.path).status_code == 204
    assert space.decide(revoked, "approve").status_code == 409
    assert len(upstream.seen) == 2


def test_no_key_approves_its_call_through_a_key_that_comes_from_it(space, remote, upstream):
    first = own_key(space)
    call, made = propose(first), own_key(space, by=first)
    second = rotated(space, first, by=first, grace="1 hour")
    third = rotated(space, second, by=second)
    newer = propose(third)

    for client, waiting in ((first, call), (made, call), (third, call), (first, newer)):
        assert post(client, f"calls/{waiting['id']}/approve/").status_code == 403
    stranger, _ = key_changes.create(Caller(space.user), space.user)
    assert post(third, f"{OWN}{stranger.pk}/rotate/").status_code == 403
    assert upstream.seen == []
    assert space.member("operator").decide(call, "approve").json()["status"] == "succeeded"


def test_a_key_cannot_outlive_itself(space, later):
    mine, lasting = own_key(space, expires_at="10 days"), agent_key(space)
    end = mine.row["expires_at"]

    assert own_key(space, by=mine).row["expires_at"] == end
    assert post(mine, "agents/", name="A").json()["keys"][0]["expires_at"] == end
    for typed in ("11 days", "Never"):
        assert "outlives" in post(mine, OWN, expires_at=typed).json()["detail"]
    assert post(mine, f"{lasting.path}rotate/").status_code == 403

    later(days=5)
    new = rotated(space, mine, by=mine, grace="1 day")
    assert new.row["expires_at"] == end
    assert post(mine, OWN).status_code == 403
    assert life(rotated(space, new)) == 10


def test_a_key_cannot_get_round_its_limit(space):
    mine, other = own_key(space, requests_per_minute=5), agent_key(space)

    assert post(mine, OWN, requests_per_minute=1).status_code == 403
    assert post(mine, "agents/", name="A").status_code == 403
    assert post(mine, f"{other.path}rotate/").status_code == 403
    new = rotated(space, mine, by=mine, grace="1 hour")

    assert [client.get("tools/").status_code for client in (new, new, mine)] == [200, 429, 429]
    assert Agent.objects.count() == 1


def test_keys_are_managed_only_by_their_owner_or_an_admin(space):
    mine, agent, operator = own_key(space), agent_key(space), space.member("operator").api
    for client, status in ((operator, 404), (agent, 403)):
        assert post(client, f"{mine.path}rotate/").status_code == status
        assert client.delete(client.base_url.join(mine.path)).status_code == status
        assert post(client, f"{agent.path}rotate/").status_code == 403
        assert post(client, agent.under).status_code == 403
        assert client.delete(agent.path).status_code == 403
    listing = client_for(space.key).get("keys/")
    assert len(listing.json()["results"]) == 2 and mine.row["key"] not in listing.text


def test_each_request_counts_once_on_every_surface(space, remote):
    agent = agent_key(space, requests_per_minute=9)
    call = f"calls/{propose(agent)['id']}/"
    answers = [agent.get(path) for path in (call, f"{call}?wait=0", f"{call}?wait=")]
    answers += [agent.head("tools/"), agent.head(f"{call}?wait=0"), *on_every_surface(agent)]
    assert {answer.status_code for answer in answers} == {200}

    for refused in [*on_every_surface(agent), agent.get(f"{call}?wait=50")]:
        assert refused.status_code == 429
        if not refused.url.path.startswith("/mcp/"):
            assert refused.json()["status"] == 429
            assert refused.headers["content-type"] == "application/problem+json"
        assert 1 <= int(refused.headers["retry-after"]) <= 60

    RateWindow.objects.update(ends_at=0)
    assert statuses(agent) == {200} and RateWindow.objects.get().requests == 3


def test_racing_requests_get_exactly_the_limit(space):
    agent = agent_key(space, requests_per_minute=15)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda path: agent.get(path).status_code, ["tools/", "calls/"] * 20))
    assert (found.count(200), found.count(429)) == (15, 25)


def test_two_processes_share_a_limit(tmp_path):
    first = Tidegate(tmp_path / "first")
    second = Tidegate(tmp_path / "second", {"TIDEGATE_DATA_DIR": str(first.data_dir)})
    with first.serving("--web-only"), second.serving("--web-only"):
        admin = first.client()
        admin.post("data-sets/", json={"name": "Handbook"})
        terms = {"name": "A", "requests_per_minute": 10}
        key = admin.post("data-sets/handbook/agents/", json=terms).json()["key"]
        clients = [server.client(key) for server in (first, second)] * 15
        with ThreadPoolExecutor(8) as pool:
            found = [
                r.status_code
                for r in pool.map(lambda c: c.get("data-sets/handbook/tools/"), clients)
            ]

        assert (found.count(200), found.count(429)) == (10, 20)
        agent = "data-sets/handbook/agents/1/"
        wait_until(lambda: admin.get(agent).json()["keys"][0]["last_used_at"])


def test_the_command_prints_the_key_alone(space):
    out, said = io.StringIO(), io.StringIO()
    options = ["--name", "Backup", "--expires", "31 March 2099", "--requests-per-minute", "5"]
    call_command("create-key", "--user", "root", *options, stdout=out, stderr=said)

    row = keys.look_up(out.getvalue().removesuffix("\n"))
    assert (row.name, row.requests_per_minute) == ("Backup", 5)
    assert "2099-03-31 at 23:59:59 UTC" in said.getvalue()
    assert Event.objects.get(action="key.created").actor == "the command line"
    with pytest.raises(CommandError, match="two days"):
        call_command("create-key", "--user", "root", "--expires", "3/4/2099")
