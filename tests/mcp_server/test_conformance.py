"""The official conformance suite, against a real Tidegate."""

import json
import subprocess

import httpx
import pytest

from tests.mcp_server.wire import NEW, OLD
from tests.servers.node import node_command
from tests.servers.scripted import Reply, scripted_server
from tests.servers.tidegate import running_tidegate
from tests.system.steps import HARBOUR, ROOT, connect, create_data_set, ok

CALLS = ["simple-text", "image", "audio", "embedded-resource", "mixed-content", "error"]
TOOLS = ["tools-list", *(f"tools-call-{kind}" for kind in CALLS)]
SINCE_2025_11 = ["json-schema-2020-12", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-06-18": ["server-initialize", "ping", *TOOLS],
    OLD: ["server-initialize", "ping", *TOOLS, *SINCE_2025_11],
    NEW: [
        *("server-stateless", "caching", "server-sse-multiple-streams", *TOOLS, *SINCE_2025_11),
        *("http-header-validation", "http-custom-header-server-validation"),
    ],
}
# Checks inside those scenarios that need more than tools. Any other failure fails the test.
NOT_APPLICABLE = {
    # These need a tool that asks the client for sampling.
    "server-stateless": {
        "sep-2575-server-rejects-undeclared-capability",
        "sep-2575-missing-capability-http-400",
    },
    "caching": {
        f"sep-2549-{listed}-list-caching-hints"
        for listed in ("prompts", "resources", "resources-templates")
    },
}


@pytest.fixture(scope="module")
def suite():
    return node_command("@modelcontextprotocol/conformance", "server")


@pytest.fixture(scope="module")
def url(suite, tmp_path_factory):
    """The suite cannot send a key, so a relay adds one and changes nothing else."""
    with scripted_server() as relay, httpx.Client(trust_env=False, timeout=60) as http:
        env = {
            "PYTHONPATH": str(ROOT),
            "TIDEGATE_INTEGRATION_PLUGINS": "tests.mcp_server.suite_tools",
            "TIDEGATE_PUBLIC_URL": relay.url,
        }
        with running_tidegate(tmp_path_factory.mktemp("suite"), "--web-only", env=env) as server:
            with server.client() as api:
                create_data_set(api)
                for name in ("test", "json"):
                    connect(api, "suite_tools", {}, name)
                agent = ok(api.post(f"{HARBOUR}/agents/", json={"name": "Suite", "access": "all"}))

            def pass_on(seen):
                # HTTP does not count the space around a value, and httpx will not send it.
                headers = {name: value.strip() for name, value in seen.headers.items()}
                headers["authorization"] = f"Bearer {agent['key']}"
                reply = http.request(
                    seen.method, server.url + seen.path, headers=headers, content=seen.body
                )
                kept = {k: v for k, v in reply.headers.items() if k != "content-length"}
                return Reply(reply.content, reply.status_code, kept)

            relay.routes["/mcp/harbour"] = pass_on
            yield f"{relay.url}/mcp/harbour"


@pytest.mark.parametrize(
    ("revision", "scenario"), [(r, name) for r, names in SCENARIOS.items() for name in names]
)
def test_scenario(suite, url, tmp_path, revision, scenario):
    options = ["--url", url, "--scenario", scenario, "--spec-version", revision, "-o", tmp_path]

    done = subprocess.run([*suite, *options], capture_output=True, text=True, timeout=120)

    reports = list(tmp_path.rglob("checks.json"))
    assert reports, done.stdout + done.stderr
    checks = json.loads(reports[0].read_text())
    failed = {
        c["id"]: c.get("errorMessage") for c in checks if c["status"] in ("FAILURE", "WARNING")
    }
    assert failed.keys() == NOT_APPLICABLE.get(scenario, set()), failed
    assert any(check["status"] == "SUCCESS" for check in checks), checks
