"""OAuth against a real Gitea whose refresh tokens work once."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from integrations.models import Connection
from integrations.services.connecting import oauth, stored

TOKEN_PATH = "/login/oauth/access_token"


@pytest.fixture
def authorize(space, client, gitea):
    client.force_login(space.user)

    def authorize(connection):
        url = space.api.post(f"connections/{connection['id']}/oauth/start/").json()["url"]
        back = gitea.consent(httpx.URL(url).raw_path.decode())
        assert client.get(httpx.URL(back).raw_path.decode()).status_code == 302

    return authorize


@pytest.fixture
def settings_for_oauth(gitea, gitea_relay, repository):
    application = gitea.application(oauth.callback_url())
    return {"url": gitea_relay.url, "repository": repository.name, **application}


@pytest.fixture
def connection(space, settings_for_oauth, authorize):
    connection = space.connect("gitea", **settings_for_oauth)
    assert connection["status"] == "needs_authorization"
    authorize(connection)
    return connection


def saved(connection):
    return stored.unseal(Connection.objects.get(pk=connection["id"]))


def overwrite(connection, **changes):
    row = Connection.objects.get(pk=connection["id"])
    row.encrypted_settings = stored.seal(row, stored.unseal(row) | changes)
    row.version = uuid.uuid4().hex
    row.save()


def status(space, connection):
    return space.api.get(f"connections/{connection['id']}/").json()["status"]


def search(space):
    return space.api.post("resolve/issue-tracker/search/", json={}).json()


def token_requests(relay):
    return sum(seen.path == TOKEN_PATH for seen in relay.seen)


def spend(gitea, values):
    form = {name: values[name] for name in ("client_id", "client_secret", "refresh_token")}
    form["grant_type"] = "refresh_token"
    return httpx.post(gitea.url + TOKEN_PATH, data=form, trust_env=False)


def test_the_scopes_are_enough_for_every_write(space, connection, repository):
    assert space.verify(connection).json()["detail"].endswith("signed in as maintainer")
    agent = space.agent()
    for tool, arguments in [
        ("create", {"title": "Lamp"}),
        ("comment", {"id": 1, "body": "Done"}),
        ("close", {"id": 1}),
    ]:
        made = agent.post(f"resolve/issue-tracker/{tool}/", json=arguments).json()
        assert space.decide(made, "approve").json()["status"] == "succeeded"
    assert repository.ask("GET", "/issues/1")["state"] == "closed"


def test_callers_on_an_ended_token_share_one_refresh(space, connection, gitea, gitea_relay):
    for round in (1, 2, 3):
        before = saved(connection)
        overwrite(connection, issued_at=1, expires_at=2)
        with ThreadPoolExecutor(8) as pool:
            calls = list(pool.map(search, [space] * 8))
        assert [call["error"] for call in calls] == [None] * 8
        assert token_requests(gitea_relay) == 1 + round
        assert spend(gitea, before).status_code == 400


def test_a_rejected_token_is_renewed_once(space, connection, gitea_relay):
    overwrite(connection, access_token="no-longer-valid")
    assert search(space)["status"] == "succeeded"
    assert token_requests(gitea_relay) == 2


def test_a_refusal_asks_to_reconnect(space, connection, gitea, authorize, client):
    assert spend(gitea, saved(connection)).is_success
    overwrite(connection, issued_at=1, expires_at=2)
    assert "press Reconnect" in search(space)["error"]["message"]
    assert status(space, connection) == "needs_authorization"

    authorize(connection)
    assert search(space)["status"] == "succeeded"


def test_another_repository_keeps_the_tokens(space, connection, gitea):
    other = gitea.repository()
    other.open_issue("Horn")
    assert space.edit(connection, config={"repository": other.name}).json()["status"] == "active"
    assert [issue["title"] for issue in search(space)["result"]] == ["Horn"]


def test_changing_to_a_fixed_token_drops_the_oauth_tokens(space, connection, gitea):
    space.edit(connection, config={"token": gitea.token, "client_id": "", "client_secret": None})
    assert not saved(connection)["refresh_token"]
    assert search(space)["status"] == "succeeded"


def test_a_source_syncs_once_it_is_connected(space, settings_for_oauth, authorize, repository):
    repository.comment(repository.open_issue("Lamp"), "Seen")
    connection = space.connect("gitea_source", **settings_for_oauth)
    authorize(connection)
    overwrite(connection, issued_at=1, expires_at=2)
    assert space.sync(connection)["status"] == "succeeded"
    assert set(space.records()) == {"file:README.md", "issue:1"}


def test_two_connections_cannot_share_an_application(
    space, connection, settings_for_oauth, authorize, gitea
):
    """Gitea keeps one grant for an account and an application, which the docs warn of."""
    authorize(space.connect("gitea_source", **settings_for_oauth))
    assert spend(gitea, saved(connection)).status_code == 400
