"""Against scripted replies, written from OpenMediaVault's source. None is from a real NAS."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from integrations.sdk import IntegrationError
from integrations.services.connecting import sign_ins
from integrations.vendors.openmediavault import OpenMediaVault, rpc
from tests.monitors import findings, statuses
from tests.servers.scripted import Reply

pytestmark = pytest.mark.database

PASSWORD = "the-right-password"
TOOLS = ["system", "filesystems", "disks", "shared_folders", "services"]
DISK = {"devicefile": "/dev/sda", "serialnumber": "S1", "size": "4000", "temperature": ""}


def failure(status):
    said = "Failed in /usr/share/php/rpc.inc:1\nStack trace:\n#0 {main}"
    return Reply({"response": None, "error": {"code": 0, "message": said, "trace": said}}, status)


def listing(*rows):
    return {"total": len(rows), "data": list(rows)}


class ScriptedNas:
    def __init__(self):
        self.password, self.welcome = PASSWORD, {"status": "authenticated"}
        self.strikes, self.sessions, self.calls = 0, set(), []
        self.data = {"mountpoint": "/srv/a", "status": 1, "percentage": 95, "size": "4000"}
        self.backup = {"mountpoint": "/srv/b", "status": 3, "percentage": -1, "size": "-1"}
        self.disk = DISK | {"overallstatus": "BAD_SECTOR_MANY", "powermode": "ACTIVE"}
        self.ssh = {"name": "ssh", "title": "SSH", "enabled": True, "running": False}
        nfs = {"name": "nfs", "title": "NFS", "enabled": False, "running": False}
        self.replies = {
            "System.getInformation": {"hostname": "nas", "version": "8.5.7", "uptime": 61.5},
            "FileSystemMgmt.getList": listing(self.data, self.backup),
            "DiskMgmt.enumerateDevices": [self.disk],
            "Smart.getList": listing(self.disk),
            "ShareMgmt.enumerateSharedFolders": [{"name": "media", "reldirpath": "media/"}],
            "Services.getStatus": listing(self.ssh, nfs),
            "Session.logout": None,
        }

    def __call__(self, seen):
        body = json.loads(seen.body)
        self.calls.append(method := "{service}.{method}".format_map(body))
        if method == "Session.login":
            if body["params"]["password"] != self.password:
                self.strikes += 1
                return failure(400)
            self.sessions.add(cookie := f"OPENMEDIAVAULT-SESSIONID={len(self.calls)}")
            return Reply({"response": self.welcome, "error": None}, headers={"Set-Cookie": cookie})
        if seen.headers.get("cookie") not in self.sessions:
            return failure(401)
        reply = self.replies[method]
        return reply if isinstance(reply, Reply) else {"response": reply, "error": None}


@pytest.fixture
def nas(upstream):
    upstream.routes["/rpc.php"] = made = ScriptedNas()
    return made


@pytest.fixture
def connect(space, upstream, nas):
    config = {"url": upstream.url, "username": "watcher", "password": PASSWORD}
    return lambda **more: space.connect("openmediavault", **config | more)


def call(client, tool, **arguments):
    return client.post(f"resolve/openmediavault/{tool}/", json=arguments).json()


def test_findings_open_and_resolve_by_category(space, nas, connect):
    connection = connect()
    assert space.sync(connection)["added"] == 7
    assert {name: each["severity"] for name, each in findings(space.api).items()} == {
        ("filesystem_full", "/srv/a"): "warning",
        ("filesystem_missing", "/srv/b"): "critical",
        ("disk_failing", "S1"): "critical",
        ("service_stopped", "ssh"): "warning",
    }
    assert nas.calls == ["Session.login", *rpc.READS, "Session.logout"]

    nas.ssh["running"], nas.replies["Smart.getList"] = True, failure(500)
    nas.data |= {"status": 3, "percentage": -1}
    nas.backup |= {"status": 1, "percentage": "10"}

    assert space.sync(connection)["status"] == "partial"
    assert statuses(space.api) == {
        ("filesystem_full", "/srv/a"): "open",
        ("filesystem_missing", "/srv/a"): "open",
        ("filesystem_missing", "/srv/b"): "resolved",
        ("disk_failing", "S1"): "open",
        ("service_stopped", "ssh"): "resolved",
    }


def test_sleeping_disks_can_be_left_alone(space, nas, connect):
    connection = connect(let_disks_sleep=True)
    space.sync(connection)
    nas.disk["powermode"] = "STANDBY"

    assert space.sync(connection)["status"] == "partial"

    assert nas.calls.count("Smart.getList") == 1
    assert statuses(space.api)["disk_failing", "S1"] == "open"


@pytest.mark.parametrize("welcome", [{"status": "authenticated"}, {"authenticated": True}])
def test_tools_share_a_session_and_renew_it(space, nas, connect, welcome):
    nas.welcome, agent = welcome, space.agent()
    connect()

    results = {tool: call(agent, tool)["result"] for tool in TOOLS}

    assert results["system"]["uptime_seconds"] == 61.5
    assert [row["size_bytes"] for row in results["filesystems"]["filesystems"]] == [4000, None]
    assert results["disks"]["disks"][0]["celsius"] is None
    assert results["shared_folders"]["shared_folders"][0]["path"] == "media/"
    assert call(agent, "services", limit=1)["evidence"] == "Listed 1 of 2 service(s)."
    nas.sessions.clear()
    assert call(agent, "disks", smart=True)["result"]["disks"][0]["smart"] == "BAD_SECTOR_MANY"
    assert nas.calls.count("Session.login") == 2


def test_a_second_factor_and_a_plain_user_are_explained(space, nas, connect):
    nas.replies["System.getInformation"] = {"ts": 1, "time": "", "hostname": "nas"}
    assert "openmediavault-admin" in space.verify(connect()).json()["detail"]

    nas.welcome = {"status": "challengeRequired"}
    assert "second factor" in space.verify(connect()).json()["detail"]


def test_only_listed_methods_are_sent(nas, upstream):
    config = {"url": upstream.url, "username": "watcher", "password": PASSWORD}
    nas_client = OpenMediaVault.from_settings(config)
    with pytest.raises(IntegrationError, match="not an allowed method"):
        nas_client.rpc.read("System.reboot")
    assert nas.calls == []


@pytest.mark.parametrize("status", [200, 400, 401, 403, 404, 500])
def test_no_trace_is_passed_on(space, nas, connect, caplog, status):
    nas.replies = dict.fromkeys(nas.replies, failure(status))
    connection = connect()

    outputs = [space.verify(connection).json(), space.sync(connection), call(space.api, "disks")]

    assert not outputs[0]["ok"]
    assert outputs[1]["status"] == outputs[2]["status"] == "failed"
    assert not [word for word in ("rpc.inc", "{main}") if word in f"{outputs}{caplog.text}"]


def test_a_refused_password_is_sent_once_whoever_asks(space, nas, connect, monkeypatch):
    connections, agent = [connect(password="a-wrong-one") for _ in range(3)], space.agent()
    tools = [f"tools/{each['slug']}_system/" for each in connections] * 3

    with ThreadPoolExecutor(9) as threads:
        kinds = {reply.json()["error"]["kind"] for reply in threads.map(agent.post, tools)}
    kinds |= {space.sync(each)["error_kind"] for each in connections}
    kinds |= {space.verify(each).json()["kind"] for each in connections}

    assert (kinds, nas.strikes) == ({"auth"}, 1)

    monkeypatch.setattr(sign_ins, "WINDOW", timedelta())
    nas.password = "a-wrong-one"
    assert space.sync(connections[0])["error_kind"] == "auth"
    assert nas.calls == ["Session.login"]
    assert space.verify(connections[0]).json()["detail"] == "nas, OpenMediaVault 8.5.7"
    assert space.sync(connections[1])["status"] == "succeeded"


def test_a_typo_can_be_corrected_but_a_third_guess_waits(space, nas, connect):
    connection = connect()

    def kind_with(password):
        return space.verify(connection, config={"password": password}).json()["kind"]

    kinds = [kind_with(each) for each in ("first-guess", PASSWORD, "second-guess", "third-guess")]

    assert (kinds, nas.strikes) == (["auth", None, "auth", "rate_limited"], 2)


def test_a_sign_in_with_a_lost_reply_counts_as_failed(space, upstream, connect):
    upstream.routes["/rpc.php"], connection = Reply(status=0), connect()

    kinds = [space.sync(connection)["error_kind"] for _ in range(3)]

    assert (kinds, len(upstream.seen)) == (["transport", "rate_limited", "rate_limited"], 1)


@pytest.mark.parametrize("way", ["left out of SMART", "blank", "gone"])
def test_a_failing_disk_stays_open_until_it_is_seen_good(space, nas, connect, way):
    connection, before = connect(), dict(nas.replies)
    space.sync(connection)
    left = [nas.disk | {"serialnumber": "", "overallstatus": ""}] if way == "blank" else []
    nas.replies["Smart.getList"] = listing(*left)
    if way != "left out of SMART":
        nas.replies["DiskMgmt.enumerateDevices"] = left

    space.sync(connection)
    assert statuses(space.api)["disk_failing", "S1"] == "open"

    nas.replies, nas.disk["overallstatus"] = before, "GOOD"
    space.sync(connection)
    assert statuses(space.api)["disk_failing", "S1"] == "resolved"


def test_a_disk_named_as_removed_resolves_once_it_is_gone(space, nas, connect):
    connection = connect(removed_disks="S0, S1")
    space.sync(connection)
    assert statuses(space.api)["disk_failing", "S1"] == "open"
    nas.replies |= {"Smart.getList": listing(), "DiskMgmt.enumerateDevices": []}

    space.sync(connection)

    assert statuses(space.api)["disk_failing", "S1"] == "resolved"


def test_a_filesystem_that_loses_its_mount_point_stays_open(space, nas, connect):
    connection = connect()
    space.sync(connection)
    nas.data |= {"mountpoint": "", "uuid": "u-1", "percentage": -1}
    nas.backup |= {"status": 1, "percentage": 10}

    space.sync(connection)

    found = statuses(space.api)
    assert found["filesystem_full", "/srv/a"] == "open"
    assert found["filesystem_missing", "/srv/b"] == "resolved"


@pytest.mark.parametrize(
    ("status", "kind"), [(200, "body"), (400, "http"), (401, "auth"), (403, "http")]
)
def test_another_servers_reply_is_no_refusal(space, upstream, nas, connect, status, kind):
    upstream.routes["/rpc.php"] = Reply(b"<html>No</html>", status, {"Content-Type": "text/html"})
    connection = connect()

    run = space.sync(connection)

    assert run["error_kind"] == kind
    assert "Check the address" in run["detail"]
    upstream.routes["/rpc.php"] = nas
    assert space.sync(connection)["status"] == "succeeded"
