"""Against a real Prometheus, except where a test scripts the server."""

import base64

import pytest

from tests.monitors import findings, statuses
from tests.servers.processes import wait_until
from tests.servers.prometheus import PrometheusServer
from tests.servers.scripted import Reply


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with PrometheusServer(tmp_path_factory.mktemp("prometheus")).running() as running:
        wait_until(lambda: running.ask("v1/query", params={"query": "up"})["data"]["result"], 60)
        yield running


@pytest.fixture
def call(space, server):
    assert space.verify(space.connect("prometheus", url=server.url)).json()["ok"]
    agent = space.agent()
    return lambda tool, **arguments: agent.post(
        f"resolve/prometheus/{tool}/", json=arguments
    ).json()


def test_a_down_target_opens_outlasts_an_outage_and_resolves(space, upstream, tmp_path):
    server, address = PrometheusServer(tmp_path), upstream.url.removeprefix("http://")
    connection = space.connect("prometheus", url=server.url)
    name = ("target_down", f"shop/{address}")
    upstream.routes["/metrics"] = Reply(status=500)
    with server.running(shop=address):
        wait_until(lambda: server.health() == {"self": "up", "shop": "down"}, 60)
        assert space.sync(connection)["added"] == 2
        assert "500" in findings(space.api)[name]["evidence"]["lastError"]

    assert space.sync(connection)["error_kind"] == "transport"
    assert statuses(space.api) == {name: "open"}

    with server.running(shop=address):
        # Just started, it knows no targets, or not yet how they are.
        assert space.sync(connection)["status"] in ("partial", "succeeded")
        assert statuses(space.api) == {name: "open"}
        upstream.routes["/metrics"] = Reply(b"orders 1\n", headers={"Content-Type": "text/plain"})
        wait_until(lambda: server.health() == {"self": "up", "shop": "up"}, 60)
        space.sync(connection)
    assert statuses(space.api) == {name: "resolved"}
    assert len(space.records()) == 2


def test_instant_queries(call):
    up = call("query", query="up")
    [series] = up["result"]["series"]
    assert (series["labels"]["job"], series["points"][0][1]) == ("self", "1")
    assert up["evidence"] == "up gave 1 series."

    scalar = call("query", query="time()", time="2020-01-01T00:00:00Z")["result"]
    assert scalar["series"] == [{"labels": {}, "points": [[1577836800, "1577836800"]]}]

    many = call("query", query='{job="self"}', limit=3)["result"]
    assert (len(many["series"]), many["truncated"], many["total"] > 50) == (3, True, True)

    [long] = call("query", query="vector(1)[1000s:1s]")["result"]["series"]
    assert (len(long["points"]), long["points_total"] >= 1000) == (250, True)

    error = call("query", query="up{")["error"]
    assert error["kind"] == "invalid_arguments"
    assert "parse error" in error["message"]


@pytest.mark.parametrize(
    ("minutes", "points", "got"), [(60, 60, 60), (527_040, 250, 250), (1, 250, 60)]
)
def test_a_range_never_has_more_points_than_asked(call, minutes, points, got):
    end = "2020-01-01T00:00:00Z"
    result = call("query_range", query="vector(1)", minutes=minutes, points=points, end=end)

    [series] = result["result"]["series"]
    assert (len(series["points"]), series["points"][-1][0]) == (got, 1577836800)


def test_targets_and_metric_discovery(call):
    assert [each["health"] for each in call("targets")["result"]["targets"]] == ["up"]
    assert call("targets", health="down")["result"]["total"] == 0
    [metric] = call("metrics", search="GO_goroutines currently")["result"]["metrics"]
    assert (metric["name"], metric["type"]) == ("go_goroutines", "gauge")
    assert call("metrics", limit=2)["result"]["truncated"]


@pytest.mark.parametrize(
    ("credentials", "header"),
    [
        ({"token": "a-long-token"}, "Bearer a-long-token"),
        ({"token": "Bearer a-long-token\n"}, "Bearer a-long-token"),
        ({"username": "u", "password": "pw"}, f"Basic {base64.b64encode(b'u:pw').decode()}"),
    ],
)
def test_a_scripted_proxy_gets_credentials_under_its_prefix(space, upstream, credentials, header):
    reply = {"status": "success", "data": {"version": "3"}}
    upstream.routes["/prefix/api/v1/status/buildinfo"] = reply
    connection = space.connect("prometheus", url=f"{upstream.url}/prefix", **credentials)

    assert space.verify(connection).json()["detail"] == "Prometheus 3"
    assert upstream.seen[0].headers["authorization"] == header


def success(**data):
    return {"status": "success", "data": data}


def test_a_scripted_empty_list_of_targets_is_incomplete(space, upstream):
    target = {"labels": {"job": "a"}, "health": "down", "lastError": "", "lastScrape": ""}
    upstream.routes["/api/v1/targets"] = success(activeTargets=[target])
    connection = space.connect("prometheus", url=upstream.url)
    space.sync(connection)
    upstream.routes["/api/v1/targets"] = success(activeTargets=[])

    assert space.sync(connection)["status"] == "partial"
    assert (len(space.records()), statuses(space.api)) == (1, {("target_down", "a/"): "open"})
    [stale] = space.api.post("tools/search_findings/").json()["result"]["out_of_date"]
    assert "no targets" in stale["reason"]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (success(), "body"),
        (success(activeTargets=[{}]), "body"),
        ({"status": "success"}, "body"),
        (Reply({"status": "error", "errorType": "execution", "error": "No."}, 422), "http"),
    ],
)
def test_a_scripted_wrong_reply_has_the_right_kind(space, upstream, reply, kind):
    upstream.routes["/api/v1/targets"] = upstream.routes["/api/v1/status/buildinfo"] = reply
    connection = space.connect("prometheus", url=upstream.url)

    assert space.sync(connection)["error_kind"] == space.verify(connection).json()["kind"] == kind
