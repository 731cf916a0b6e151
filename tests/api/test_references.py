"""Secrets that are read from a variable, a file or the keyring."""

import json
import os
from ipaddress import ip_network
from typing import Any

import pytest
import trustme
from django.core.management import call_command
from pydantic import Field, model_validator

from integrations.models import Connection, Event
from integrations.sdk import BaseIntegration, Checkpoint, Record, RequiredFieldsModel, tool
from integrations.services.connecting import configured, secret_stores
from integrations.services.storage import vault
from tests.api import test_oauth
from tests.plugins import Guarded, Remote, RemoteConfig, scripted_source
from tests.servers.scripted import scripted_server
from tests.vendors import mcp_servers

FIRST, SECOND = "canary-first-value", "canary-second-value"
TOKEN = {"api_token": "file:token"}


@pytest.fixture(autouse=True)
def token(settings, tmp_path):
    settings.SECRETS_DIR = tmp_path
    (tmp_path / "token").write_text(f"{FIRST}\n")
    return tmp_path / "token"


def post(space, integration, references, path="connections/", **config):
    body = {"integration": integration, "config": config, "references": references}
    return space.api.post(path, json=body)


def add(space, integration, references, **config):
    response = post(space, integration, references, **config)
    assert response.status_code == 201, response.text
    return response.json()


@pytest.fixture
def remote(space, register, upstream):
    register(Remote)
    upstream.routes |= {"/status": {"version": "1"}, "/data": {}, "/write": {}}
    return add(space, "remote", TOKEN, base_url=upstream.url)


def sent(space, upstream):
    assert space.api.post("tools/remote_read/").json()["status"] == "succeeded"
    return upstream.seen[-1].query.get("token")


def kept():
    """All that is stored of the settings and of their history."""
    settings = [vault.decrypt(row, "settings") for row in Connection.objects.all()]
    return json.dumps([settings, list(Event.objects.values_list("details", flat=True))])


def test_the_next_call_and_test_use_a_changed_file(space, remote, upstream, token):
    assert (remote["references"], remote["saved_secrets"]) == (TOKEN, ["api_token"])
    assert sent(space, upstream) == FIRST
    token.write_text(SECOND)
    assert sent(space, upstream) == SECOND
    token.write_text("canary-third-value")
    assert space.verify(remote).json()["ok"]
    assert upstream.seen[-1].query["token"] == "canary-third-value"


def test_old_and_new_values_are_redacted(space, remote, upstream, token):
    upstream.routes["/data"] = {"old": FIRST, "new": SECOND}
    token.write_text(SECOND)
    result = space.api.post("tools/remote_read/").json()["result"]
    assert result == {"old": "[redacted]", "new": "[redacted]"}


def test_nested_secrets_and_headers(space, register, upstream, monkeypatch):
    register(Remote)
    monkeypatch.setenv("TIDEGATE_REF_KEY", SECOND)
    references = {"headers.X.Key": "env:TIDEGATE_REF_KEY", "proxy.password": "file:token"}
    made = add(space, "remote", references, base_url=upstream.url, headers={"Other": "typed"})
    values = configured.load(Connection.objects.get()).values
    assert values["headers"] == {"Other": "typed", "X.Key": SECOND}
    assert values["proxy"]["password"] == FIRST and "canary" not in kept()

    assert space.edit(made, **made).json()["references"] == references
    cleared = space.edit(made, config={"proxy": None, "headers": {"X.Key": None}}).json()
    assert (cleared["references"], cleared["saved_secrets"]) == ({}, ["headers.Other"])


def test_a_password_that_looks_like_a_reference_is_a_password(space, remote, upstream):
    assert space.edit(remote, config={"api_token": "file:token"}).json()["references"] == {}
    assert sent(space, upstream) == "file:token"


@pytest.mark.parametrize(
    "change",
    [
        {"config": {"note": "new"}},
        {"config": {"api_token": None}},
        {"references": {"api_token": None}},
        {"references": {"api_token": None, "headers.Key": "file:token"}},
    ],
)
def test_no_edit_stores_the_value(space, remote, change):
    response = space.edit(remote, **change)
    assert response.status_code == 200
    assert "canary" not in kept() + response.text


@pytest.mark.parametrize(
    ("references", "said"),
    [
        ({"api_token": "env:TIDEGATE_SECRET_KEY"}, "TIDEGATE_REF_"),
        ({"api_token": "file:../secret.key"}, "inside TIDEGATE_SECRETS_DIR"),
        ({"api_token": "vault:x"}, "keyring:NAME"),
        ({"note": "file:token"}, "no such secret"),
        ({"refresh_token": "file:token"}, "no such secret"),
        ({"headers": "file:token"}, "no such secret"),
        ({f"headers.H{n}": "file:token" for n in range(21)}, "limit is 20"),
    ],
)
def test_a_bad_reference_is_refused(space, remote, references, said):
    response = space.edit(remote, references=references)
    assert response.status_code == 400 and said in response.text


def test_a_value_and_a_new_reference_together_are_refused(space, remote):
    response = space.edit(remote, config={"api_token": "x"}, references={"api_token": "file:b"})
    assert "not both" in response.text


def test_an_admin_keeps_or_replaces_a_reference(space, remote, upstream):
    admin = space.member("admin")
    assert admin.edit(remote, **remote | {"config": {"note": "new"}}).json()["references"] == TOKEN
    assert sent(space, upstream) == FIRST
    assert admin.edit(remote, config={"api_token": "typed"}).json()["references"] == {}
    assert sent(space, upstream) == "typed"
    assert admin.edit(remote, references=TOKEN).status_code == 403


def test_an_admin_cannot_send_the_value_anywhere_new(space, remote, upstream, settings):
    admin, before = space.member("admin"), kept()
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.0/8")]
    with scripted_server() as other:
        for change, status in [
            ({"config": {"base_url": other.url}}, 400),
            ({"config": {"base_url": other.url}, "references": TOKEN}, 400),
            ({"config": {"headers": {"Host": "other.test"}}}, 400),
            ({"ca_certificate": trustme.CA().cert_pem.bytes().decode()}, 400),
            ({"references": {"headers.Key": "file:token"}}, 403),
            ({"references": {"api_token": "file:other"}}, 403),
        ]:
            for attempt in (admin.edit, admin.verify):
                response = attempt(remote, **change)
                assert response.status_code == status, change
                assert status == 403 or "api_token" in response.text
        for path in ("connections/", "connections/verify/", "connections/preview/"):
            assert post(admin, "remote", TOKEN, path, base_url=other.url).status_code == 403
        assert (other.seen, upstream.seen, kept()) == ([], [], before)
        moved = admin.edit(remote, config={"base_url": other.url, "api_token": "typed"})
        assert moved.json()["references"] == {}


def test_an_admin_cannot_change_how_the_value_is_sent(space, upstream):
    made = add(
        space,
        "json_api",
        {"token": "file:token"},
        url=upstream.url,
        auth="header",
        key_name="X-Key",
    )
    admin = space.member("admin")
    for config in ({"auth": "query"}, {"key_name": "User-Agent"}):
        assert "somewhere new" in admin.verify(made, config=config).text
    assert upstream.seen == []
    assert admin.edit(made, config={"title_path": "subject"}).status_code == 200


def test_a_superuser_gives_the_reference_again_for_another_origin(space, remote):
    with scripted_server() as other:
        other.routes["/data"] = {}
        assert space.edit(remote, config={"base_url": other.url}).status_code == 400
        space.edit(remote, config={"base_url": other.url}, references=TOKEN)
        assert sent(space, other) == FIRST


@pytest.mark.parametrize("was_used", [True, False])
@pytest.mark.parametrize("spoil", [os.remove, lambda path: path.write_text("\n")])
def test_a_missing_value_is_named_and_recovers(space, remote, upstream, token, spoil, was_used):
    if was_used:
        sent(space, upstream)
    spoil(token)
    upstream.seen.clear()
    error = space.api.post("tools/remote_read/").json()["error"]
    assert error["kind"] == "config" and "file:token" in error["message"]
    for verdict in (space.verify(remote), space.verify(remote, config={"note": "x"})):
        assert verdict.json()["kind"] == "config" and "file:token" in verdict.json()["detail"]
    shown = space.edit(remote, name="Renamed").json()
    assert shown["status"] == "needs_settings" and "file:token" in shown["problem"]
    assert upstream.seen == []

    token.write_text(SECOND)
    assert sent(space, upstream) == SECOND
    assert space.api.get(f"connections/{remote['id']}/").json()["status"] == "active"


def test_an_approval_outlasts_a_missing_and_a_changed_value(space, remote, upstream, token):
    call = space.agent().post("tools/remote_write/", json={"value": 1}).json()
    token.unlink()
    assert space.decide(call, "approve").status_code == 409
    token.write_text(SECOND)
    assert space.decide(call, "approve").json()["status"] == "succeeded"
    assert upstream.seen[-1].query["token"] == SECOND


def test_syncs_previews_and_commands_follow_and_keep_the_cursor(space, register, token):
    register(source := scripted_source())
    seen = []

    def listing(self):
        seen.append((self.CONFIGURATION_ARGS.api_token, self.cursor))
        return [Record("1", text=self.CONFIGURATION_ARGS.api_token), Checkpoint("far")]

    source.listing = listing
    preview = post(space, "scripted", TOKEN, "connections/preview/").json()
    assert preview["records"][0]["text"] == "[redacted]"
    made = add(space, "scripted", TOKEN)
    space.sync(made)
    token.write_text(SECOND)
    space.edit(made, config={}, max_calls=3)
    call_command("sync", space.slug)
    assert seen == [(FIRST, None), (FIRST, None), (SECOND, "far")]
    call_command("verify", space.slug)
    token.unlink()
    assert space.sync(made)["error_kind"] == "config"


def test_a_renewal_uses_the_new_client_secret_and_stores_neither(space, register, upstream, token):
    register(type("Posting", (Guarded,), {"TYPE": "guarded", "OAUTH_TOKEN_AUTH": "post"}))
    provider = test_oauth.Provider(upstream)
    references = {"client_secret": "file:token"}
    made = add(space, "guarded", references, base_url=upstream.url, client_id="app")
    test_oauth.come_back(space, test_oauth.start(space, made))
    as_a_long_sync_has_it = configured.load(Connection.objects.get())
    token.write_text(SECOND)

    as_a_long_sync_has_it.keeper.renew(as_a_long_sync_has_it.model).result()

    assert [form["client_secret"] for form in provider.forms] == [FIRST, SECOND]
    assert "refresh-token-2" in kept() and "file:token" in kept() and "canary" not in kept()
    assert test_oauth.call(space)["status"] == "succeeded"
    space.api.post(f"connections/{made['id']}/oauth/disconnect/")
    assert "canary" not in kept()


def test_an_mcp_sign_in_keeps_no_copy_of_the_client_secret(space, upstream, token):
    with scripted_server() as server:
        issuer = mcp_servers.ScriptedIssuer(server, mcp_servers.ScriptedMcp(upstream))
        issuer.method, issuer.client = "post", ("by-hand", FIRST)
        references = {"client_secret": "file:token"}
        config = {"url": issuer.mcp.url, "name": "Remote", "client_id": "by-hand"}
        made = add(space, "mcp_server", references, **config)
        assert mcp_servers.sign_in(space, made).status_code == 302
        token.write_text(SECOND)
        issuer.client = ("by-hand", SECOND)
        issuer.access.clear()
        assert mcp_servers.call(space, space.agent(), "remote_search")["status"] == "succeeded"
        assert issuer.refreshes == 1
    assert "oauth_state" in kept() and "canary" not in kept()


class ShapedConfig(RequiredFieldsModel):
    pin_key: int = 0
    spare_tokens: list[str] = Field([], json_schema_extra={"writeOnly": True})
    account_key: dict[str, Any] = {}
    api_token: str = Field("", pattern=r"^\S*$")


class Shaped(BaseIntegration):
    TYPE = NAME = "shaped"
    CONFIGURATION_ARGS = ShapedConfig

    @tool(writes=False)
    def ping(self):
        return "pong"


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("pin_key", "1234\n", 1234),
        ("spare_tokens", "a\nb\n", ["a", "b"]),
        ("account_key", '{"a": [1]}', {"a": [1]}),
    ],
)
def test_secrets_that_are_not_text(space, register, token, name, text, value):
    register(Shaped)
    token.write_text(text)
    add(space, "shaped", {name: "file:token"})
    assert configured.load(Connection.objects.get()).values[name] == value


@pytest.mark.parametrize(("name", "good"), [("api_token", FIRST), ("pin_key", "1234")])
def test_a_value_that_stops_fitting_is_named(space, register, token, name, good):
    register(Shaped)
    token.write_text(good)
    add(space, "shaped", {name: "file:token"})
    token.write_text("canary with spaces")
    response = space.api.post("tools/shaped_ping/")
    assert "file:token" in response.text and "canary" not in response.text
    token.write_text(good)
    assert space.api.post("tools/shaped_ping/").json()["result"] == "pong"


def test_a_value_that_a_validator_copies_is_refused(space, register, upstream):
    class Copying(RemoteConfig):
        @model_validator(mode="after")
        def copy_it(self):
            self.headers = {"Authorization": f"Bearer {self.api_token.get_secret_value()}"}
            return self

    register(type("Copier", (Remote,), {"TYPE": "copier", "CONFIGURATION_ARGS": Copying}))
    assert "moves or copies" in post(space, "copier", TOKEN, base_url=upstream.url).text


def test_calls_without_references_read_nothing(space, remote, upstream, monkeypatch):
    space.edit(remote, config={"api_token": "typed"})
    sent(space, upstream)
    monkeypatch.setattr("integrations.services.connecting.live.offered", None)
    monkeypatch.setattr(secret_stores, "read", None)
    assert sent(space, upstream) == "typed"
