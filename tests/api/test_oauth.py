"""Against a scripted provider whose refresh tokens work once."""

import base64
import hashlib
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest
import trustme
from django.test import Client
from django.utils import timezone

from integrations.models import Authorization, Connection
from integrations.sdk import BaseOAuthIntegration, OAuthError, RequiredFieldsModel, tool
from integrations.sdk import oauth as sdk_oauth
from integrations.services.calling import dispatch
from integrations.services.connecting import connections, oauth
from tests.api.oauth_provider import Provider, add, call, come_back, connect, saved, start
from tests.plugins import Guarded
from tests.servers.processes import wait_until
from tests.servers.scripted import Reply, scripted_server
from tests.web.client import Browser

pytestmark = pytest.mark.database
both_kinds = pytest.mark.parametrize("me", ["me", "async_me"])


@pytest.fixture
def provider(register, upstream):
    register(Guarded)
    return Provider(upstream)


def status(space):
    return space.api.get("connections/").json()["results"][0]["status"]


@pytest.fixture
def later(monkeypatch):
    """Move the integration's clock on."""

    def by(seconds):
        now = sdk_oauth.time.time() + seconds
        monkeypatch.setattr(sdk_oauth, "time", type("Clock", (), {"time": lambda: now}))

    return by


def test_connecting_uses_pkce_and_shows_no_token(space, provider, settings):
    settings.PUBLIC_URL = "https://gate.example"
    connection = add(space, provider)
    assert connection["status"] == "needs_authorization"
    assert space.api.get("resolve/guarded/").status_code == 404
    form = Browser(space.user).get("/data-sets/handbook/connections/add/guarded/").text
    assert "https://gate.example/oauth/callback/" in form and "access_token" not in form

    asked = start(space, connection)
    reply = come_back(space, asked)

    [exchange] = provider.forms
    digest = hashlib.sha256(exchange["code_verifier"].encode()).digest()
    assert asked["code_challenge"] == base64.urlsafe_b64encode(digest).decode().rstrip("=")
    assert (
        asked["redirect_uri"] == exchange["redirect_uri"] == "https://gate.example/oauth/callback/"
    )
    assert (asked["scope"], asked["prompt"]) == ("openid offline_access", "consent")
    assert call(space)["result"] == {"sent": "Bearer [redacted]"}
    shown = reply.text + space.api.get("connections/").text
    assert status(space) == "active" and "-token-1" not in shown


def test_a_wrong_setting_is_reported_on_coming_back(space, provider, upstream):
    upstream.routes["/me"] = Reply(status=404)
    reply = come_back(space, start(space, add(space, provider)))
    assert "is connected, but its test failed" in reply.text
    assert (Connection.objects.get().check_kind, status(space)) == ("not_found", "active")


@pytest.mark.parametrize("method", ["basic", "post", "none"])
def test_each_way_to_authenticate_the_client(space, provider, register, upstream, method):
    options = {"OAUTH_TOKEN_AUTH": method, "OAUTH_PKCE": False, "OAUTH_SCOPE_SEPARATOR": ","}
    register(type("Other", (Guarded,), {"TYPE": "other", **options}))

    come_back(space, asked := start(space, add(space, provider, "other")))

    [form], header = provider.forms, upstream.seen[0].headers.get("authorization")
    assert (header, form.get("client_id"), form.get("client_secret")) == {
        "basic": ("Basic " + base64.b64encode(b"my+app:client%2Fsecret").decode(), None, None),
        "post": (None, "my app", "client/secret"),
        "none": (None, "my app", None),
    }[method]
    assert asked["scope"] == "openid,offline_access"
    assert "code_challenge" not in asked and "code_verifier" not in form


def test_a_callback_that_is_not_the_persons_own_fresh_one_changes_nothing(space, provider):
    connection = add(space, provider)

    assert "declined" in come_back(space, start(space, connection), error="access_denied").text
    late = start(space, connection)
    Authorization.objects.update(expires_at=timezone.now())
    assert "15 minutes" in come_back(space, late).text
    outdated = start(space, connection)
    space.edit(connection, config={"client_id": "another"})
    assert "was changed" in come_back(space, outdated).text
    asked = start(space, connection)
    assert "someone else" in come_back(space.member("admin"), asked).text
    assert (
        Client().get(f"/oauth/callback/?state={asked['state']}&code=c")["Location"][:7] == "/login/"
    )
    assert (provider.forms, status(space)) == ([], "needs_authorization")

    assert "is connected" in come_back(space, asked).text
    assert "already used" in come_back(space, asked).text
    assert len(provider.forms) == 1


@both_kinds
def test_warm_calls_ask_for_no_token_and_twenty_at_expiry_ask_once(space, provider, me):
    connect(space, provider)
    for _ in range(100):
        call(space, me)
    assert provider.issued == 1

    provider.valid = None
    with ThreadPoolExecutor(20) as threads:
        calls = list(threads.map(lambda _: call(space, me), range(20)))

    assert {each["status"] for each in calls} == {"succeeded"}
    assert "access-token" not in str(calls)
    assert (len(provider.forms), saved()["refresh_token"]) == (2, "refresh-token-2")


def test_the_clock_renews_early_and_a_failure_then_costs_nothing(space, provider, upstream, later):
    connect(space, provider)
    later(3570)
    upstream.routes["/token"] = Reply(status=503)
    assert call(space)["status"] == "succeeded"

    upstream.routes["/token"] = provider.token
    upstream.routes["/me"] = Reply(status=403)
    assert call(space)["error"]["kind"] == "auth"
    assert provider.issued == 2


@both_kinds
def test_no_expiry_is_invented_and_a_401_gets_one_renewal_and_one_retry(
    space, provider, upstream, later, me
):
    provider.lifetime = None
    connect(space, provider)
    later(10**9)
    assert (call(space, me)["status"], provider.issued) == ("succeeded", 1)

    upstream.routes["/me"] = Reply(status=401)
    upstream.seen.clear()
    assert call(space, me)["error"]["kind"] == "auth"
    assert [seen.path for seen in upstream.seen] == ["/me", "/token", "/me"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=503), "503"),
        (Reply(status=0), "could not be reached"),
        (Reply(b"<html>Sign in</html>"), "no access token"),
        (Reply(b"<html>Blocked</html>", 403), "403"),
        (Reply({"access_token": None}), "no access token"),
        (Reply({"access_token": "two\nlines"}), "no access token"),
        (Reply({"error": "temporarily_unavailable"}), "temporarily_unavailable"),
        (Reply({"error": "invalid_grant"}, 500), "500"),
    ],
)
def test_a_bad_token_reply_names_its_cause_and_loses_nothing(
    space, provider, upstream, reply, cause
):
    connect(space, provider)
    before, provider.valid, upstream.routes["/token"] = saved(), None, reply

    message = call(space)["error"]["message"]
    assert cause in message and "could not be renewed" in message
    assert (saved(), status(space)) == (before, "active")

    upstream.routes["/token"] = provider.token
    assert call(space)["status"] == "succeeded"


def test_a_form_encoded_reply_without_a_refresh_token_keeps_the_old_one(space, provider, upstream):
    connect(space, provider)
    provider.valid = "from-a-form"
    upstream.routes["/token"] = Reply(b"access_token=from-a-form&expires_in=600")

    assert call(space)["status"] == "succeeded"
    assert saved()["refresh_token"] == "refresh-token-1"
    assert saved()["expires_at"] - saved()["issued_at"] == pytest.approx(600)


@pytest.mark.parametrize("http_status", [200, 400])
def test_a_refusal_asks_to_reconnect_and_keeps_grants(space, provider, upstream, http_status):
    connection, agent = connect(space, provider), space.agent(access=None)
    space.grant(agent, connection=connection["id"])
    refusal = {"error": "invalid_grant", "error_description": "refresh-token-1 is revoked"}
    provider.valid, upstream.routes["/token"] = None, Reply(refusal, http_status)

    message = agent.post("tools/guarded_me/").json()["error"]["message"]

    assert "[redacted] is revoked" in message and "Reconnect" in message
    assert ">Reconnect<" in Browser(space.user).get("/data-sets/handbook/connections/").text
    space.edit(connection, status="paused")
    assert space.edit(connection, status="active").json()["status"] == "needs_authorization"
    upstream.routes["/token"] = provider.token
    come_back(space, start(space, connection))
    assert agent.post("tools/guarded_me/").json()["status"] == "succeeded"


def test_a_late_refusal_never_removes_newer_tokens(space, provider, upstream):
    connection, released = connect(space, provider), threading.Event()
    provider.valid = None
    upstream.routes["/token"] = lambda _: (
        released.wait(20) and Reply({"error": "invalid_grant"}, 400)
    )
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(call, space)
        wait_until(lambda: upstream.seen[-1].path == "/token" and len(upstream.seen) > 1)
        upstream.routes["/token"] = provider.token
        come_back(space, start(space, connection))
        released.set()
        slow.result()

    assert (status(space), saved()["refresh_token"]) == ("active", "refresh-token-2")


@both_kinds
def test_a_rotated_token_is_stored_although_its_caller_gave_up(
    space, provider, upstream, monkeypatch, me
):
    connect(space, provider)
    monkeypatch.setattr(dispatch, "SECONDS", 0.5)
    provider.valid, released = None, threading.Event()
    upstream.routes["/token"] = lambda seen: released.wait(20) and provider.token(seen)

    assert call(space, me)["error"]["kind"] == "timeout"
    released.set()

    assert wait_until(lambda: saved()["refresh_token"] == "refresh-token-2")


def test_testing_and_saving_a_stale_edit_keep_the_rotated_token(space, provider):
    connection = connect(space, provider)
    as_read, provider.valid = Connection.objects.get(), None

    assert space.verify(connection, config={"note": "only tested"}).json()["ok"]
    assert saved()["note"] == ""
    connections.update(space.access, as_read, config={"note": "saved late"})

    assert (saved()["note"], saved()["refresh_token"]) == ("saved late", "refresh-token-2")


def test_another_server_or_client_needs_a_new_sign_in(space, provider):
    connection = connect(space, provider)

    assert space.edit(connection, config={"client_secret": "rotated"}).json()["status"] == "active"
    space.edit(connection, config={"client_id": "another"})

    assert (status(space), saved()["refresh_token"]) == ("needs_authorization", "")


def test_an_idle_connection_is_renewed_daily(space, provider):
    connect(space, provider)
    oauth.renew_idle()
    assert provider.issued == 1

    Connection.objects.update(renewal_due_at=timezone.now())
    oauth.renew_idle()

    assert saved()["refresh_token"] == "refresh-token-2"
    assert Connection.objects.get().renewal_due_at > timezone.now() + timedelta(hours=23)


@pytest.mark.parametrize(("reply", "said"), [({}, "has revoked"), (Reply(status=500), "did not")])
def test_disconnect_revokes_where_it_can(space, provider, upstream, reply, said):
    path = f"connections/{connect(space, provider)['id']}/oauth/disconnect/"
    upstream.routes["/token/revocation"] = reply

    assert said in space.api.post(path).json()["detail"]
    assert b"token=refresh-token-1" in upstream.seen[-1].body
    assert (status(space), saved()["access_token"]) == ("needs_authorization", "")


def test_client_credentials_need_no_browser(space, provider, register, upstream):
    register(type("Own", (Guarded,), {"TYPE": "own", "OAUTH_GRANT": "client_credentials"}))
    connection = add(space, provider, "own")

    assert [call(space)["status"] for _ in "12"] == ["succeeded"] * 2
    assert [form["grant_type"] for form in provider.forms] == ["client_credentials"]
    upstream.routes["/token"] = Reply({"error": "invalid_client"}, 401)
    verdict = space.verify(connection, config={"client_secret": "wrong"}).json()
    assert "invalid_client" in verdict["detail"]
    assert call(space)["status"] == "succeeded"


def test_the_connections_authority_is_trusted_for_tokens_too(space, register):
    register(Guarded)
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with scripted_server(tls) as server:
        connection = add(space, Provider(server))
        assert "certificate" in come_back(space, start(space, connection)).text

        space.edit(connection, ca_certificate=authority.cert_pem.bytes().decode())
        come_back(space, start(space, connection))
        assert call(space)["status"] == "succeeded"


def test_a_provider_with_its_own_library_state_and_renewal(space, register, upstream):
    class Config(RequiredFieldsModel):
        site_url: str
        ticket: str = ""

    class Own(BaseOAuthIntegration):
        TYPE, NAME, CONFIGURATION_ARGS = "own", "Own", Config
        OAUTH_FIELD, OAUTH_REFRESH_FIELD = "site_url", "ticket"

        @classmethod
        async def oauth_start(cls, target, redirect_uri, client):
            client.data["found"] = (await cls.oauth_async_http().get("/discover")).json()
            return f"{target}/in?state=made-by-a-library"

        @classmethod
        def oauth_exchange_code(cls, pending, code):
            if code == "bad":
                raise OAuthError("That code is no good.")
            return {"ticket": f"{pending.data['found'][0]}-{code}"}

        @tool(writes=False)
        def rotate(self):
            self.write_config({"ticket": "rotated-by-itself"})
            return self.CONFIGURATION_ARGS.ticket

    register(Own)
    upstream.routes["/discover"] = ["realm"]
    connection = space.connect("own", site_url=upstream.url)
    assert "no good" in come_back(space, start(space, connection), code="bad").text
    assert "realm" not in str(Authorization.objects.values())

    come_back(space, start(space, connection), code="good")
    assert saved()["ticket"] == "realm-good"
    assert space.api.post("tools/own_rotate/").json()["result"] == "[redacted]"
    assert saved()["ticket"] == "rotated-by-itself"
    assert "ticket" not in space.api.get("connections/").json()["results"][0]["config"]


def test_own_field_names_and_headers_are_renewed_only_when_needed(space, provider, register, later):
    class Config(RequiredFieldsModel):
        base_url: str
        client_id: str
        client_secret: str
        api_token: str = ""
        renewal_token: str = ""
        expires_at: float = 0

    class Own(Guarded):
        TYPE, CONFIGURATION_ARGS, OAUTH_REFRESH_FIELD = "own", Config, "renewal_token"

        @classmethod
        def oauth_refresh(cls, config):
            return {k: v for k, v in super().oauth_refresh(config).items() if k != "expires_at"}

        def me(self):
            own = {"Authorization": f"Bearer {self.CONFIGURATION_ARGS.api_token}"}
            return self.http.get("/me", headers=own).json()

    register(Own)
    connection = connect(space, provider, "own")
    later(4000)

    assert {call(space)["status"] for _ in range(5)} == {"succeeded"}
    assert provider.issued == 2
    space.api.post(f"connections/{connection['id']}/oauth/disconnect/")
    assert saved()["api_token"] == saved()["renewal_token"] == ""


@pytest.fixture
def self_renewing(space, provider, register):
    """An integration whose every use spends its refresh token, outside the host's lock."""

    class Own(Guarded):
        TYPE = "own"

        def me(self):
            form = {"refresh_token": self.CONFIGURATION_ARGS.refresh_token}
            reply = httpx.post(f"{provider.server.url}/token", data=form, trust_env=False)
            if reply.is_error:
                raise OAuthError("The library was refused.")
            self.write_config({"refresh_token": reply.json()["refresh_token"]})

    register(Own)
    return connect(space, provider, "own")


def test_what_one_instance_renews_reaches_the_others(space, provider, self_renewing):
    assert call(space)["status"] == "succeeded"
    assert space.verify(self_renewing).json()["ok"]
    assert call(space)["status"] == "succeeded"

    provider.issued += 1
    assert call(space)["status"] == "failed"
    assert wait_until(lambda: status(space) == "needs_authorization")


@pytest.mark.parametrize("by_host", [True, False])
def test_a_renewal_under_way_does_not_outlive_disconnect(
    space, provider, upstream, by_host, request
):
    connection = connect(space, provider) if by_host else request.getfixturevalue("self_renewing")
    provider.valid, arrived, released = None, threading.Event(), threading.Event()

    def slowly(seen):
        arrived.set()
        released.wait(20)
        return provider.token(seen)

    upstream.routes["/token"] = slowly
    with ThreadPoolExecutor() as threads:
        threads.submit(call, space)
        arrived.wait(20)
        threading.Timer(0.5, released.set).start()
        space.api.post(f"connections/{connection['id']}/oauth/disconnect/")

    assert (status(space), saved()["refresh_token"]) == ("needs_authorization", "")
    [revoked] = [seen.body for seen in upstream.seen if seen.path == "/token/revocation"]
    assert not by_host or b"token=refresh-token-2" in revoked


def test_a_passing_test_withdraws_a_needless_request_to_connect(
    space, provider, register, upstream
):
    class Optional(Guarded):
        TYPE = "optional"
        oauth_is_required = classmethod(lambda cls, config: False)

        def async_me(self):
            raise self.oauth_ask_to_connect("It answered 401.")

    register(Optional)
    upstream.routes["/me"] = {}
    connection = add(space, provider, "optional")
    call(space, "async_me")
    assert status(space) == "needs_authorization"

    assert space.verify(connection).json()["ok"]
    assert status(space) == "active"
