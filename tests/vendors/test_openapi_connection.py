"""The integration inside the host, against scripted servers."""

import base64
import json

import pytest
from django.test import Client

from integrations.services import loop
from integrations.services.connecting import live
from tests.servers.scripted import Reply, scripted_server
from tests.vendors.test_openapi_documents import TEXT, document, ref, taking

SECRET = "throwaway-secret"
NOTE = {"properties": {"text": TEXT}, "required": ["text"]}
PATHS = {"/notes/{id}": {"get": {"operationId": "show"}}, "/notes": taking(NOTE, name="add")}


@pytest.fixture
def notes(upstream):
    upstream.routes["/spec"] = document(PATHS, servers=[{"url": "/v1"}])
    upstream.routes["/v1/notes/1"] = upstream.routes["/v1/notes"] = {"id": 1}
    return upstream


@pytest.fixture
def other():
    with scripted_server() as server:
        yield server


def connect(space, server, **config):
    return space.connect("openapi", "api", **{"spec_url": f"{server.url}/spec"} | config)


def call(client, tool, /, **arguments):
    return client.post(f"tools/api_{tool}/", json=arguments).json()


def catalogue(space, connection, method="GET"):
    return space.api.request(method, f"connections/{connection['id']}/tools/").json()


def restart():
    loop.run(live.close_all())


def test_reads_run_and_writes_wait_for_approval(space, notes):
    connect(space, notes)
    agent = space.agent()

    assert call(agent, "show", id="1")["result"] == {"id": 1}
    assert agent.post("tools/api_add/", json={}).status_code == 400
    pending = call(agent, "add", text="hi")
    assert (pending["status"], notes.seen[-1].method) == ("pending", "GET")
    restart()
    assert space.decide(pending, "approve").json()["status"] == "succeeded"
    assert (notes.seen[-1].path, notes.seen[-1].body) == ("/v1/notes", b'{"text":"hi"}')


def test_unusable_operations_are_skipped_with_reasons(space, notes, other):
    broken = {
        "/outside": taking({"$ref": f"{other.url}/note.json"}, name="outside"),
        "/dangling": taking({"properties": {"a": ref("Gone")}}, name="dangling"),
        "/ring": taking({"properties": {"a": ref("Ring")}}, name="ring"),
        "/../up": {"get": {"operationId": "up"}},
        "0/longer-port": {"get": {"operationId": "port"}},
    }
    notes.routes["/spec"] = document(PATHS | broken, {"Ring": ref("Ring")})

    listed = catalogue(space, connect(space, notes))

    assert [tool["name"] for tool in listed["tools"]] == ["add", "show"]
    assert listed["skipped"].keys() == {"outside", "dangling", "ring", "up", "port"}
    assert listed["skipped"]["dangling"] == (
        "POST /dangling: The reference #/components/schemas/Gone leads nowhere."
    )
    assert "not fetched" in listed["skipped"]["outside"] and other.seen == []


def test_a_path_argument_arrives_as_one_segment(space, notes):
    connect(space, notes)

    call(space.api, "show", id="a/b?c#d%2e")
    for climbing in ("..", "../admin", ""):
        assert call(space.api, "show", id=climbing)["error"]["kind"] == "invalid_arguments"

    assert [seen.path for seen in notes.seen] == ["/spec", "/v1/notes/a%2Fb%3Fc%23d%252e"]


@pytest.mark.parametrize(
    ("config", "name", "sent"),
    [
        ({"auth": "header", "key_name": "X-Key", "api_key": SECRET}, "x-key", SECRET),
        ({"auth": "query", "key_name": "key", "api_key": SECRET}, "key", SECRET),
        ({"auth": "bearer", "token": SECRET}, "authorization", f"Bearer {SECRET}"),
        ({"auth": "bearer", "token": f"Bearer {SECRET}"}, "authorization", f"Bearer {SECRET}"),
        (
            {"auth": "basic", "username": "u", "password": SECRET},
            "authorization",
            "Basic " + base64.b64encode(f"u:{SECRET}".encode()).decode(),
        ),
    ],
)
def test_credentials_open_a_private_document_and_stay_home(space, notes, other, config, name, sent):
    def guarded(reply):
        return lambda seen: (
            reply if (seen.headers | seen.query).get(name) == sent else Reply({}, 401)
        )

    notes.routes["/spec"] = guarded(notes.routes["/spec"])
    notes.routes["/v1/notes/1"] = guarded({"echo": SECRET})
    notes.routes["/v1/notes/2"] = Reply(status=302, headers={"Location": f"{other.url}/file"})
    connect(space, notes, **config)

    assert call(space.api, "show", id="1")["result"] == {"echo": "[redacted]"}
    call(space.api, "show", id="2")
    [followed] = other.seen
    assert name not in followed.headers | followed.query


def test_client_credentials_ask_for_one_token(space, notes, other):
    other.routes["/token"] = {"access_token": "issued-token", "expires_in": 3600}
    client = {"client_id": "c", "client_secret": SECRET, "token_url": f"{other.url}/token"}
    connect(space, notes, auth="oauth_client", scopes="read", **client)

    for _ in range(3):
        assert call(space.api, "show", id="1")["status"] == "succeeded"

    assert notes.seen[-1].headers["authorization"] == "Bearer issued-token"
    assert [seen.body for seen in other.seen] == [b"grant_type=client_credentials&scope=read"]


def test_credentials_go_to_another_origin_only_by_base_url(space, notes, other):
    other.routes["/spec"] = document(PATHS, servers=[{"url": f"{notes.url}/v1"}])
    connection = connect(space, other, auth="bearer", token=SECRET)
    assert "Set base_url" in catalogue(space, connection)["error"] and notes.seen == []

    space.edit(connection, config={"base_url": f"{notes.url}/v1", "token": SECRET})
    assert call(space.api, "show", id="1")["status"] == "succeeded"

    other.routes["/spec"] = Reply({}, 401)
    assert "401" in catalogue(space, connection, "POST")["error"]
    assert not any("authorization" in seen.headers for seen in other.seen)


@pytest.mark.parametrize("change", ["server", "path", "method"])
@pytest.mark.parametrize("noticed", [True, False])
def test_a_changed_document_cannot_move_an_approved_call(space, notes, other, change, noticed):
    connection = connect(space, notes)
    pending = call(space.agent(), "add", text="hi")
    method, path = "put" if change == "method" else "post", "/all" if change == "path" else "/notes"
    servers = [{"url": other.url if change == "server" else "/v1"}]
    notes.routes["/spec"] = document({path: {method: PATHS["/notes"]["post"]}}, servers=servers)

    restart()
    if noticed:
        space.api.patch(f"connections/{connection['id']}/tools/", json={"writes": {"add": False}})
        [moved] = catalogue(space, connection, "POST")["tools"]
        assert (moved["name"], moved["writes"]) == ("add", True)
    space.decide(pending, "approve")

    ended = space.api.get(f"calls/{pending['id']}/").json()
    assert ended["status"] == ("expired" if noticed else "failed")
    assert {seen.path for seen in notes.seen + other.seen} == {"/spec"}


def test_a_write_does_not_follow_a_redirect(space, notes, other):
    notes.routes["/v1/notes"] = Reply(status=307, headers={"Location": f"{other.url}/notes"})
    connect(space, notes)

    ended = space.decide(call(space.agent(), "add", text="hi"), "approve").json()

    assert ended["status"] == "failed" and "has moved" in ended["error"]["message"]
    assert other.seen == []


def test_the_document_is_read_once_and_then_only_if_changed(space, notes):
    spec = notes.routes["/spec"]
    notes.routes["/spec"] = lambda seen: (
        Reply(status=304) if "if-none-match" in seen.headers else Reply(spec, 200, {"ETag": '"1"'})
    )
    connection = connect(space, notes)

    for _ in range(100):
        call(space.api, "show", id="1")
    listed = catalogue(space, connection, "POST")

    asked = [seen.headers.get("if-none-match") for seen in notes.seen if seen.path == "/spec"]
    assert (asked, len(listed["tools"]), listed["error"]) == ([None, '"1"'], 2, "")


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        (Reply(status=204), {"status": 204}),
        (Reply(b"plain"), "plain"),
        (Reply([{"type": "text", "id": 1}]), [{"type": "text", "id": 1}]),
        (
            Reply(b"\x00\xff", headers={"Content-Type": "image/png"}),
            {
                "content": [{"type": "image", "data": "AP8=", "mimeType": "image/png"}],
                "structured": None,
            },
        ),
    ],
)
def test_replies(space, notes, reply, result):
    notes.routes["/v1/notes/1"] = reply
    connect(space, notes)

    assert call(space.api, "show", id="1")["result"] == result


def test_an_uploaded_document_gives_the_address_once(space, notes, other):
    def naming(server):
        return "\ufeff" + json.dumps(document(PATHS, servers=[{"url": f"{server.url}/v1"}]))

    connection = space.connect("openapi", "api", document=naming(notes))
    space.edit(connection, config={"document": naming(other)})

    assert connection["config"]["base_url"] == f"{notes.url}/v1"
    assert call(space.api, "show", id="1")["result"] == {"id": 1}
    browser = Client()
    browser.force_login(space.user)
    assert 'type="file"' in browser.get("/data-sets/handbook/connections/add/openapi/").text


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({}, "either"),
        ({"spec_url": f"http://127.0.0.1/?v=1&access_token={SECRET}"}, "key_name to access_token"),
        ({"spec_url": "http://127.0.0.1/", "base_url": "http://127.0.0.1/?apiKey=k"}, "api_key"),
        ({"document": "a: [b"}, "YAML at line"),
        ({"document": json.dumps(document(PATHS))}, "Set base_url"),
        ({"spec_url": "http://127.0.0.1/", "auth": "header"}, "needs key_name and api_key"),
        ({"spec_url": "http://127.0.0.1/", "token": SECRET}, "Choose an authentication"),
    ],
)
def test_settings_that_cannot_work_are_refused(space, config, said):
    reply = space.api.post("connections/", json={"integration": "openapi", "config": config})

    assert reply.status_code == 400 and said in reply.text and SECRET not in reply.text


@pytest.mark.parametrize(("status", "outcome"), [(302, "unknown"), (303, "succeeded")])
def test_only_see_other_says_that_a_write_is_done(space, notes, status, outcome):
    notes.routes["/v1/notes"] = Reply(status=status, headers={"Location": "/login"})
    connect(space, notes)

    pending = call(space.agent(), "add", text="hi")

    assert space.decide(pending, "approve").json()["status"] == outcome


def test_a_key_in_the_query_follows_a_redirect_on_its_own_origin(space, notes):
    notes.routes["/v1/notes/2"] = Reply(status=301, headers={"Location": "/v1/notes/1?a=b"})
    notes.routes["/v1/notes/3"] = Reply(status=302, headers={"Location": "/v1/notes/3"})
    connect(space, notes, auth="query", key_name="key", api_key=SECRET)

    assert call(space.api, "show", id="2")["result"] == {"id": 1}
    assert notes.seen[-1].query == {"a": "b", "key": SECRET}
    assert call(space.api, "show", id="3")["status"] == "failed"


def test_a_form_field_for_the_key_is_filled_from_the_settings(space, notes):
    fields = [{"name": name, "in": "formData", "required": True} for name in ("token", "text")]
    paths = {"/v1/notes": {"post": {"operationId": "add", "parameters": fields}}}
    notes.routes["/spec"] = {"swagger": "2.0", "paths": paths}
    connect(space, notes, auth="query", key_name="token", api_key=SECRET)
    agent = space.agent()

    assert agent.post("tools/api_add/", json={"text": "hi", "token": "mine"}).status_code == 400
    space.decide(call(agent, "add", text="hi"), "approve")
    assert notes.seen[-1].body == f"text=hi&token={SECRET}".encode()
