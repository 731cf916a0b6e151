"""Settings are write-only, and no secret comes back by any route."""

import base64
import logging
from urllib.parse import quote_plus

import pytest
from django.contrib.auth.models import User
from pydantic import field_validator, model_validator

from integrations.logs import ScrubbingFormatter
from integrations.models import Connection, Installation
from integrations.sdk import BaseIntegration, RequiredFieldsModel
from integrations.services.connecting.stored import values_of
from integrations.services.storage import vault
from tests.plugins import TOKEN, AsyncRemote, Remote, RemoteConfig
from tests.servers.scripted import Reply, scripted_server

pytestmark = pytest.mark.database


@pytest.fixture
def remote(space, register, upstream):
    register(Remote, AsyncRemote)
    upstream.routes["/status"] = {"version": "9.1"}
    return space.connect(
        "remote",
        base_url=upstream.url,
        api_token=TOKEN,
        headers={"X-Key": "header-secret"},
        proxy={"user": "relay", "password": " spaced secret "},
        refresh_token="hidden-token",
    )


def saved(connection):
    return values_of(Connection.objects.get(pk=connection["id"]))


def test_only_what_is_not_secret_is_shown(remote, upstream):
    assert remote["config"] == {
        "base_url": upstream.url,
        "note": "",
        "headers": {"X-Key": ""},
        "proxy": {"user": "relay"},
    }
    assert remote["saved_secrets"] == [
        "api_token",
        "headers.X-Key",
        "proxy.password",
        "refresh_token",
    ]
    assert saved(remote)["proxy"]["password"] == " spaced secret "


def test_renaming_blanks_and_sending_back_keep_every_secret(space, remote):
    before = saved(remote)

    for change in (
        {"name": "Other"},
        {"config": {"api_token": "", "proxy": {"password": ""}}},
        remote,
    ):
        assert space.edit(remote, **change).status_code == 200
        assert saved(remote) == before


def test_clearing_is_explicit(space, remote):
    change = {
        "api_token": None,
        "headers": {"X-Key": None, "X-New": "n"},
        "proxy": {"password": None},
    }

    shown = space.edit(remote, config=change).json()

    assert shown["saved_secrets"] == ["headers.X-New", "refresh_token"]


@pytest.mark.parametrize("attempt", ["edit", "verify"])
def test_another_origin_needs_the_secrets_again(space, remote, attempt):
    before = saved(remote)
    with scripted_server() as other:
        response = getattr(space, attempt)(remote, config={"base_url": other.url})

    assert response.status_code == 400
    assert set(response.json()["errors"]) == {
        "config.api_token",
        "config.headers.X-Key",
        "config.proxy.password",
    }
    assert (other.seen, saved(remote)) == ([], before)


def test_moving_drops_hidden_tokens_but_another_path_does_not(space, remote, upstream):
    assert space.edit(remote, config={"base_url": f"{upstream.url}/v2"}).status_code == 200
    assert saved(remote)["refresh_token"] == "hidden-token"

    again = {"api_token": "new-token", "headers": None, "proxy": {"password": None}}
    moved = space.edit(remote, config={"base_url": "http://127.0.0.1:9", **again})

    assert moved.json()["saved_secrets"] == ["api_token"]


def test_validation_errors_hold_no_input(space, register):
    class Chatty(RequiredFieldsModel):
        api_key: str
        region: str = ""
        port: int = 1

        @field_validator("region")
        @classmethod
        def known(cls, value):
            raise ValueError(f"{value} is no region")

        @model_validator(mode="after")
        def together(self):
            raise ValueError(f"{self.api_key!r} does not fit {self!r}")

    register(
        type("C", (BaseIntegration,), {"TYPE": "c", "NAME": "C", "CONFIGURATION_ARGS": Chatty})
    )

    for config, where in [
        ({"api_key": TOKEN}, "config"),
        ({"api_key": "k", "region": TOKEN}, "config.region"),
        ({"api_key": "k", "port": TOKEN}, "config.port"),
        ({"api_key": [TOKEN]}, "config.api_key"),
        ({"api_key": "k", "typo": TOKEN}, "config.typo"),
    ]:
        response = space.api.post("connections/", json={"integration": "c", "config": config})
        assert list(response.json()["errors"]) == [where]
        assert "c4nary" not in response.text
    assert not Connection.objects.exists()


@pytest.mark.parametrize("integration", ["remote", "async_remote"])
@pytest.mark.parametrize("status", [200, 401, 500])
def test_an_echoed_credential_reaches_nobody(space, remote, upstream, integration, status):
    basic = base64.b64encode(f"user:{TOKEN}".encode()).decode()
    echo = {"version": f"bad {TOKEN} at /?token={quote_plus(TOKEN)}", TOKEN: f"Basic {basic}"}
    upstream.routes["/status"] = upstream.routes["/data"] = Reply(echo, status)
    connection = space.connect(integration, base_url=upstream.url, api_token=TOKEN)

    answers = [
        space.verify(connection).text,
        space.agent().post("resolve/lookup/read/", json={"path": f"data#{TOKEN}"}).text,
        space.api.get("calls/").text,
    ]

    for answer in answers:
        assert "[redacted]" in answer
        assert "c4nary" not in answer and basic[10:30] not in answer


def test_a_plugins_own_logging_and_tracebacks_are_scrubbed(space, register, upstream, caplog):
    class Careless(Remote):
        TYPE = "careless"

        def verify(self):
            token = self.CONFIGURATION_ARGS.api_token.get_secret_value()
            logging.getLogger("plugin").warning("using %s\nforged line", token)
            raise KeyError(token)

    register(Careless)
    caplog.handler.setFormatter(ScrubbingFormatter())

    verdict = space.verify(space.connect("careless", base_url=upstream.url, api_token=TOKEN)).json()

    assert verdict["kind"] == "internal" and "c4nary" not in verdict["detail"]
    assert "using [redacted]\n  forged line" in caplog.text and "KeyError" in caplog.text
    assert "c4nary" not in caplog.text


def test_ciphertext_is_bound_to_its_row(space, remote, upstream):
    other = space.connect("remote", base_url=upstream.url)
    stolen = Connection.objects.get(pk=remote["id"]).encrypted_settings

    Connection.objects.filter(pk=other["id"]).update(encrypted_settings=stolen)

    assert space.api.get(f"connections/{other['id']}/").json()["status"] == "needs_settings"


def test_a_wrong_key_changes_nothing_until_it_is_reset(space, remote, upstream, settings):
    ciphertext = Connection.objects.get().encrypted_settings
    settings.ENCRYPTION_KEYS = ["another key of sufficient length, really"]
    again = {"base_url": upstream.url, "api_token": "typed-again"}

    assert "reset-key" in vault.key_problem()
    assert space.api.get("connections/").json()["results"][0]["status"] == "needs_settings"
    assert "cannot be decrypted" in space.verify(remote).json()["detail"]
    assert space.edit(remote, config=again).status_code == 409
    new = space.api.post("connections/", json={"integration": "remote", "config": again})
    assert new.status_code == 409

    vault.reset_key()
    assert Connection.objects.get().encrypted_settings == ciphertext
    assert space.edit(remote, config=again).json()["status"] == "active"
    assert space.verify(remote).json()["ok"]


def test_a_lost_key_file_is_not_replaced_silently(remote, settings, tmp_path):
    recorded = Installation.get().key_fingerprint
    assert vault.key_file().stat().st_mode & 0o777 == 0o600
    settings.DATA_DIR = tmp_path

    assert vault.key_problem()
    assert not vault.key_file().exists()
    assert Installation.get().key_fingerprint == recorded


def test_a_newer_key_writes_while_the_older_still_reads(space, remote, settings):
    old = vault.key_file().read_text().strip()
    settings.ENCRYPTION_KEYS = ["a newer key of sufficient length, too", old]

    assert space.edit(remote, config={"note": "rewritten"}).status_code == 200

    settings.ENCRYPTION_KEYS = settings.ENCRYPTION_KEYS[:1]
    assert saved(remote)["api_token"] == TOKEN


def test_an_upgrade_that_invalidates_settings_affects_that_connection_only(
    space, remote, register, settings, upstream
):
    other = space.connect("async_remote", base_url=upstream.url)

    class Stricter(RemoteConfig):
        region: str

    settings.CATALOG_INTEGRATION_PLUGINS = []
    register(AsyncRemote, type("V2", (Remote,), {"TYPE": "remote", "CONFIGURATION_ARGS": Stricter}))

    shown = space.api.get(f"connections/{remote['id']}/").json()
    assert shown["status"] == "needs_settings" and "config.region" in shown["problem"]
    assert space.verify(other).json()["ok"]
    assert space.edit(remote, config={"region": "north"}).json()["status"] == "active"
    assert saved(remote)["api_token"] == TOKEN


def test_a_removed_plugin_keeps_its_connection(space, remote, register, settings):
    settings.CATALOG_INTEGRATION_PLUGINS = []
    register()
    shown = space.api.get(f"connections/{remote['id']}/").json()
    assert (shown["status"], shown["config"]) == ("unavailable", {})
    assert space.edit(remote, config={"note": "x"}).status_code == 409

    register(Remote)
    assert space.verify(remote).json() == {"ok": True, "detail": "9.1", "kind": None}


def test_api_keys_are_stored_hashed(space):
    [stored] = User.objects.get().api_keys.values()

    assert space.key not in str(stored)
