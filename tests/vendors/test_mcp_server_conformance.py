"""The official conformance suite's client scenarios, through Connect, storage and the gate."""

import json
import subprocess
import sys

import pytest
from django.contrib.messages import get_messages

from integrations.services.calling import catalogues
from tests.servers.node import node_command
from tests.servers.processes import wait_until
from tests.vendors.mcp_servers import add, call, read, sign_in

# The suite starts a client for each scenario. This one hands over to the test and waits.
CLIENT = """
import json, os, pathlib, sys, time
here = pathlib.Path(__file__).parent
context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
(here / "part").write_text(json.dumps(context | {"url": sys.argv[1]}))
(here / "part").rename(here / "given")
while not (here / "done").exists():
    time.sleep(0.02)
"""

REQUIRED_SINCE_2025 = [
    *("metadata-default", "metadata-var1", "metadata-var2", "metadata-var3", "basic-cimd"),
    *("scope-from-www-authenticate", "scope-from-scopes-supported", "scope-omitted-when-undefined"),
    *("scope-step-up", "scope-retry-limit", "pre-registration"),
    *("token-endpoint-auth-basic", "token-endpoint-auth-post", "token-endpoint-auth-none"),
]
REQUIRED_SINCE_2026 = [
    *("resource-mismatch", "offline-access-scope", "offline-access-not-supported"),
    *("authorization-server-migration", "metadata-issuer-mismatch"),
    *("iss-supported", "iss-not-advertised", "iss-supported-missing", "iss-wrong-issuer"),
    *("iss-unexpected", "iss-normalized"),
]
SCENARIOS = {
    "2025-03-26": ["2025-03-26-oauth-metadata-backcompat", "2025-03-26-oauth-endpoint-fallback"],
    "2025-11-25": REQUIRED_SINCE_2025,
    "2026-07-28": REQUIRED_SINCE_2025 + REQUIRED_SINCE_2026,
}
# Where the right end is a refusal, and what it must say.
REFUSALS = {
    "scope-retry-limit": "wants more scopes (mcp:admin)",
    "resource-mismatch": "different resource",
    "metadata-issuer-mismatch": "different issuer",
    "iss-supported-missing": "no iss parameter",
    "iss-wrong-issuer": "iss is not",
    "iss-unexpected": "iss is not",
    "iss-normalized": "iss is not",
}


def connect_and_call(space, given):
    """As an admin who presses Connect, and once more if told to. Gives what went wrong last."""
    config = {name: given[name] for name in ("client_id", "client_secret") if name in given}
    connection, agent = add(space, given["url"], **config), space.agent()
    assert read(space, connection)["status"] == "needs_authorization"
    for _ in range(2):
        if (page := sign_in(space, connection)).status_code != 302:
            return page.text
        if "not connected" in (said := " ".join(map(str, get_messages(page.wsgi_request)))):
            return said
        catalogue = space.api.get(f"connections/{connection['id']}/tools/").json()
        if not (problem := catalogue["error"]):
            made = call(space, agent, f"remote_{catalogue['tools'][0]['name']}")
            if made["status"] == "succeeded":
                return ""
            problem = made["error"]["message"]
        assert "press" in problem
    return problem


@pytest.mark.parametrize(
    ("revision", "scenario"), [(r, name) for r, names in SCENARIOS.items() for name in names]
)
def test_authorization_scenario(space, settings, monkeypatch, tmp_path, revision, scenario):
    monkeypatch.setattr(catalogues, "SAVE_WAITS_SECONDS", 30)
    if scenario == "basic-cimd":
        # The client ID that the suite expects. Nothing fetches it.
        settings.PUBLIC_URL = "https://conformance-test.local"
    (tmp_path / "client.py").write_text(CLIENT)
    command = node_command(
        *("@modelcontextprotocol/conformance", "client", "--scenario", f"auth/{scenario}"),
        *("--spec-version", revision, "--timeout", "90000", "-o", tmp_path),
        *("--command", f"'{sys.executable}' -S '{tmp_path / 'client.py'}'"),
    )
    log, given = tmp_path / "log", tmp_path / "given"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as suite:
        try:
            wait_until(lambda: given.exists() or suite.poll() is not None)
            problem = connect_and_call(space, json.loads(given.read_text()))
        finally:
            (tmp_path / "done").touch()

    checks = json.loads(next(tmp_path.rglob("checks.json")).read_text())
    assert {check["status"] for check in checks} - {"INFO"} == {"SUCCESS"}, log.read_text()
    assert suite.returncode == 0, log.read_text()
    assert REFUSALS[scenario] in problem if scenario in REFUSALS else problem == ""
