"""Bad requests get a problem that names the cause."""

import pytest
from django.core.management import call_command

from tests.host import client_for
from tests.plugins import Remote

pytestmark = pytest.mark.database


@pytest.fixture(params=["connections/", "resolve/lookup/read/"])
def route(request, space, register, upstream):
    """One route that DRF serves, and one that skips it."""
    register(Remote)
    space.connect("remote", base_url=upstream.url)
    return request.param


def test_a_bad_body_is_refused_by_name(space, route):
    for body, status, cause in [
        (b'{"a": ', 400, "not valid JSON"),
        (b'{"a": NaN}', 400, "not valid JSON"),
        (b'{"a": "\\ud800"}', 400, "not valid JSON"),
        (b"\xff\xfe", 400, "not valid JSON"),
        (b"[]", 400, "must be a JSON object"),
        (b'{"colour": 1}', 400, "colour: There is no such field"),
        (b'\xef\xbb\xbf{"colour": 1}', 400, "colour: There is no such field"),
        (b'{"a":' + b"[" * 63 + b"]" * 63 + b', "b": [[], []]}', 400, "no such field"),
        (b'{"a":' + b"[" * 64 + b"]" * 64 + b"}", 400, "nesting limit of 64"),
        (b"[" * 100_000, 400, "nesting limit of 64"),
        (b" " * (4 * 1024 * 1024 + 1), 413, "4 MB"),
    ]:
        response = space.api.post(route, content=body)
        assert response.status_code == response.json()["status"] == status
        assert response.headers["content-type"] == "application/problem+json"
        assert cause in response.json()["detail"]


@pytest.mark.parametrize("key", [None, "tg_wrong"])
def test_a_key_is_required(space, route, key):
    response = space.client(key).post(route)

    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize("path", ["/api", "/api/data-sets/", "/api/v2/data-sets/"])
def test_a_path_without_the_version_is_told_of_it(client, path):
    response = client.post(path)

    assert (response.status_code, response["content-type"]) == (404, "application/problem+json")
    assert "starts with /api/v1/" in response.json()["detail"]


def test_odd_paths_and_queries_are_never_a_500(space):
    for path, status in [
        ("connections/abc/", 404),
        ("connections/99999999999999999999999/", 404),
        ("connections/%00/", 404),
        ("calls/abc/", 404),
        ("connections", 404),
        ("resolve/%00/", 404),
        ("../%00/tools/", 404),
        ("resolve/document-source/?all=perhaps", 400),
        ("records/?connection=x", 400),
        ("records/?limit=0", 400),
        ("records/?before=x", 400),
        ("records/?before=99999999999999999999999", 200),
        ("records/?q=%25_'%22", 200),
        ("runs/?status=odd", 400),
    ]:
        assert space.api.get(path).status_code == status, path


def test_a_chunked_body_is_read(space):
    response = space.api.post("agents/", content=iter([b'{"name":', b'"Chunked"}']))

    assert response.json()["name"] == "Chunked"


def test_paging_visits_each_row_once(space):
    for number in range(5):
        space.agent(name=f"Agent {number}")

    names, url = [], "agents/?limit=2"
    while url:
        page = space.api.get(url).json()
        names, url = names + [agent["name"] for agent in page["results"]], page["next"]

    assert names == [f"Agent {number}" for number in (4, 3, 2, 1, 0)]


def test_the_catalogue_marks_secrets(space, register):
    register(Remote)
    types = client_for(space.key).get("integration-types/").json()["results"]
    listed = client_for(space.key).get("integrations/").json()["results"]

    [remote] = next(each for each in types if each["id"] == "lookup")["integrations"]
    assert remote in listed
    schema = remote["config_schema"]
    secret = {name for name, field in schema["properties"].items() if field.get("writeOnly")}
    assert secret == {"api_token", "headers", "refresh_token"}
    assert schema["$defs"]["Proxy"]["properties"]["password"]["writeOnly"]


def test_the_schema_is_valid_and_has_a_browser(db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema")

    paths = client_for(None).get("schema/").json()["paths"]
    assert "post" in paths["/api/v1/data-sets/{slug}/resolve/{type}/{tool}/"]
    assert "/static/drf_spectacular_sidecar/" in client_for(None).get("docs/").text
