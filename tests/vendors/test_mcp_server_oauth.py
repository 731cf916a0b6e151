"""Connect, renewal and Disconnect, against a scripted authorization server."""

import logging
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme
from django.test import Client

from integrations.logs import ScrubbingFormatter
from integrations.models import Connection
from integrations.services import loop
from integrations.services.connecting import configured, live, oauth, stored
from tests.servers.scripted import Reply, scripted_server
from tests.vendors.mcp_servers import (
    ScriptedIssuer,
    ScriptedMcp,
    add,
    call,
    read,
    sign_in,
    start_sign_in,
    text,
)

BY_HAND = {"client_id": "by-hand", "client_secret": "typed canary:secret"}


@pytest.fixture
def issuer(upstream):
    with scripted_server() as server:
        yield ScriptedIssuer(server, ScriptedMcp(upstream))


def connected(space, issuer, **config):
    connection = add(space, issuer.mcp.url, **config)
    page = sign_in(space, connection)
    assert page.status_code == 302, page.text
    return connection


def saved(connection):
    return stored.unseal(Connection.objects.get(pk=connection["id"]))


def want_scope(scope):
    challenge = f'Bearer error="insufficient_scope", scope="{scope}"'
    return Reply(status=403, headers={"WWW-Authenticate": challenge})


def test_after_one_connect_100_calls_are_100_requests(space, issuer, upstream):
    connection, agent = add(space, issuer.mcp.url), space.agent()
    assert read(space, connection)["status"] == "needs_authorization"
    sign_in(space, connection)
    before = len(upstream.seen), len(issuer.server.seen)

    ends = {call(space, agent, "remote_search")["status"] for _ in range(100)}

    assert ends == {"succeeded"}
    assert (len(upstream.seen), len(issuer.server.seen)) == (before[0] + 100, before[1])


def test_callers_with_a_rejected_token_cause_one_refresh(space, issuer):
    issuer.lifetime = None
    connection, agent = connected(space, issuer), space.agent()

    for round in (1, 2, 3):
        issuer.access.clear()
        with ThreadPoolExecutor(20) as threads:
            made = list(threads.map(lambda _: call(space, agent, "remote_search"), range(20)))
        assert ({each["status"] for each in made}, issuer.refreshes) == ({"succeeded"}, round)
    assert saved(connection)["expires_at"] is None


def test_a_token_is_renewed_by_the_clock(space, issuer, upstream):
    connection = connected(space, issuer)
    configured.load(Connection.objects.get()).keeper.write({"issued_at": 1, "expires_at": 2})
    loop.run(live.close_all())
    upstream.seen.clear()

    assert call(space, space.agent(), "remote_add")["status"] == "succeeded"

    fresh = saved(connection)["access_token"]
    assert {seen.headers["authorization"] for seen in upstream.seen} == {f"Bearer {fresh}"}
    assert issuer.refreshes == 1


@pytest.mark.parametrize(
    ("outage", "said"),
    [
        (Reply(status=503), "503"),
        (Reply(status=0), "could not be reached"),
        (Reply(b"<p>Back soon"), "not a JSON object"),
        (Reply({"token_type": "Bearer"}), "access_token"),
        (Reply({"error": "slow_down"}), "slow_down"),
        (Reply(status=400), "400"),
    ],
)
def test_an_outage_at_the_token_endpoint_loses_nothing(space, issuer, outage, said):
    connection, agent = connected(space, issuer), space.agent()
    before, issuer.outage = saved(connection), outage
    issuer.access.clear()

    made = call(space, agent, "remote_add")

    assert (made["status"], said in made["error"]["message"]) == ("failed", True), made
    assert (saved(connection), read(space, connection)["status"]) == (before, "active")
    issuer.outage = None
    assert call(space, agent, "remote_add")["status"] == "succeeded"


def test_a_form_encoded_reply_without_a_refresh_token_keeps_the_old_one(space, issuer):
    connection = connected(space, issuer)
    issuer.access, issuer.outage = {"form-token"}, Reply(b"access_token=form-token&expires_in=900")

    assert call(space, space.agent(), "remote_search")["status"] == "succeeded"
    assert saved(connection)["refresh_token"] == issuer.issued[1]


def test_a_refusal_means_reconnect_and_shows_no_token(space, issuer, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.handler.setFormatter(ScrubbingFormatter())
    connection, agent = connected(space, issuer), space.agent()
    issuer.mcp.answers["tools/call"] = lambda _: {"content": [text(" ".join(issuer.issued))]}
    issuer.access.clear()
    shown = [call(space, agent, "remote_search")]
    issuer.access.clear()
    issuer.refresh.clear()

    shown += [refused := call(space, agent, "remote_search"), state := read(space, connection)]

    assert "invalid_grant" in refused["error"]["message"]
    assert (refused["error"]["kind"], state["status"]) == ("auth", "needs_authorization")
    everything = f"{shown} {space.api.get('calls/').text} {caplog.text}"
    assert [secret for secret in [*issuer.issued, issuer.client[1]] if secret in everything] == []
    sign_in(space, connection)
    assert call(space, agent, "remote_search")["status"] == "succeeded"


def test_a_server_that_rejects_every_token_causes_no_loop(space, issuer):
    connection = connected(space, issuer)
    issuer.mcp.answers["tools/call"] = Reply(status=401)

    made = call(space, space.agent(), "remote_search")

    assert "even to a new access token" in made["error"]["message"]
    assert (issuer.refreshes, read(space, connection)["status"]) == (1, "active")


@pytest.mark.parametrize("method", ["basic", "post", "none"])
def test_without_registration_a_client_is_typed_in(space, issuer, method):
    del issuer.metadata["registration_endpoint"]
    typed = BY_HAND | ({"client_secret": ""} if method == "none" else {})
    issuer.method, issuer.client = method, tuple(typed.values())
    connection = add(space, issuer.mcp.url)
    assert "enter its client ID" in start_sign_in(space, connection).text

    space.edit(connection, config=typed)
    sign_in(space, connection)
    issuer.access.clear()

    assert call(space, space.agent(), "remote_search")["status"] == "succeeded"
    assert issuer.asked[0]["redirect_uri"] == oauth.callback_url()


def test_a_typed_secret_does_not_follow_the_server_to_another_issuer(space, issuer):
    issuer.client = tuple(BY_HAND.values())
    connection = connected(space, issuer, **BY_HAND)

    with scripted_server() as server:
        ScriptedIssuer(server, issuer.mcp)
        refused = start_sign_in(space, connection)

    assert "another authorization server" in refused.text


def test_the_metadata_document_is_the_client_id_over_https(space, issuer, settings):
    assert Client().get("/client-metadata.json").status_code == 404
    settings.PUBLIC_URL = "https://tidegate.example"
    document = Client().get("/client-metadata.json").json()
    issuer.metadata["client_id_metadata_document_supported"] = True
    del issuer.metadata["registration_endpoint"]
    issuer.method, issuer.client = "none", (document["client_id"], "")

    connected(space, issuer)
    issuer.access.clear()

    assert call(space, space.agent(), "remote_search")["status"] == "succeeded"
    assert [issuer.asked[0]["redirect_uri"]] == document["redirect_uris"]


@pytest.mark.parametrize("always_register", [False, True])
def test_the_document_is_preferred_unless_turned_off(space, issuer, settings, always_register):
    settings.PUBLIC_URL = "https://tidegate.example"
    issuer.metadata["client_id_metadata_document_supported"] = True
    issuer.metadata["authorization_response_iss_parameter_supported"] = True
    connection = add(space, issuer.mcp.url, always_register=always_register)

    url = start_sign_in(space, connection).json()["url"]

    assert ("client_id=registered-client" in url) is always_register


@pytest.mark.parametrize("omit", [False, True])
def test_resource_is_sent_exactly_or_left_out(space, issuer, omit):
    issuer.resource["resource"] = issuer.mcp.server.url
    connected(space, issuer, omit_resource=omit)
    issuer.access.clear()
    call(space, space.agent(), "remote_search")

    sent = [each.get("resource") for each in [*issuer.asked, *issuer.forms]]

    assert sent == [None if omit else issuer.mcp.server.url] * 3


def test_the_admins_scopes_win(space, issuer):
    connection = connected(space, issuer, scopes="read")
    issuer.mcp.answers["tools/call"] = want_scope("write")

    said = call(space, space.agent(), "remote_add")["error"]["message"]
    sign_in(space, connection)

    assert "(write). An admin can add that to the scopes" in said
    assert [asked["scope"] for asked in issuer.asked] == ["read", "read"]


def test_wanted_scopes_add_up_for_the_next_connect(space, issuer):
    issuer.resource["scopes_supported"] = ["read"]
    connection, agent = connected(space, issuer), space.agent()
    issuer.mcp.answers["tools/call"] = lambda params: want_scope(params["name"])

    ends = [call(space, agent, name)["status"] for name in ("remote_add", "remote_search")]

    assert (ends, issuer.refreshes) == (["failed", "failed"], 0)
    assert read(space, connection)["status"] == "active"
    sign_in(space, connection)
    assert issuer.asked[1]["scope"] == "read add search"


def test_a_challenge_noted_during_a_refresh_does_not_cost_the_new_tokens(space, issuer):
    connection = connected(space, issuer)
    keeper, issue = configured.load(Connection.objects.get()).keeper, issuer.server.routes["/token"]

    def note_then_issue(seen):
        keeper.write({"challenge": {"scope": "write"}})
        return issue(seen)

    issuer.server.routes["/token"] = note_then_issue
    issuer.access.clear()
    call(space, space.agent(), "remote_search")

    assert {saved(connection)["refresh_token"]} == issuer.refresh


def test_disconnect_revokes_and_forgets(space, issuer):
    connection = connected(space, issuer)

    said = oauth.disconnect(space.access, Connection.objects.get())

    assert "has revoked them" in said
    assert issuer.issued[1].encode() in issuer.server.seen[-1].body
    assert not any(saved(connection)[name] for name in ("access_token", "registered_secret"))


def test_headers_go_to_the_server_and_not_to_its_issuer(space, issuer, upstream):
    connected(space, issuer, headers={"X-Gateway": "gateway-canary"})

    assert all(seen.headers["x-gateway"] == "gateway-canary" for seen in upstream.seen)
    assert not any("x-gateway" in seen.headers for seen in issuer.server.seen)


def test_a_ca_certificate_mends_connect_and_tools(space):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    pem = authority.cert_pem.bytes().decode()
    with scripted_server(tls) as server:
        connection = add(space, ScriptedIssuer(server, ScriptedMcp(server)).mcp.url)
        assert space.verify(connection).json()["kind"] == "tls"
        assert "certificate" in start_sign_in(space, connection).text

        space.edit(connection, ca_certificate=pem)
        sign_in(space, connection, verify=ssl.create_default_context(cadata=pem))

        assert call(space, space.agent(), "remote_search")["status"] == "succeeded"


def test_the_form_connects_and_an_edit_keeps_what_it_hides(space, issuer):
    browser, pages = Client(), f"/data-sets/{space.slug}/connections"
    browser.force_login(space.user)
    form = {"config.url": issuer.mcp.url, "intent": "connect"}

    sent = browser.post(f"{pages}/add/mcp_server/", form)

    assert sent.headers["location"].startswith(f"{issuer.url}/authorize?")
    connection = space.api.get("connections/").json()["results"][0]
    sign_in(space, connection)
    before, edit = saved(connection), f"{pages}/{connection['id']}/edit/"
    assert "oauth_state" not in browser.get(edit).text
    browser.post(edit, form | {"config.scopes": "read", "intent": "save"})
    assert saved(connection) == before | {"scopes": "read"}
