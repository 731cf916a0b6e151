"""Every shipped integration inherits the sdk's contract tests. No address here is connected to."""

import re
from pathlib import Path

import pytest

import integrations
from integrations import sdk
from integrations.registry import registry
from integrations.sdk.testing import DeclarationContract, IntegrationContract

URL, SECRET = "https://system.example", "not-a-real-secret"
LOGIN = {"url": URL, "username": "reader", "password": SECRET}
FORGE = {"url": URL, "repository": "owner/name", "token": SECRET}
DOCUMENTS = {"search": {"query": "a"}, "get": {"id": "1"}, "publish": {"title": "A", "text": "b"}}
ISSUES = {
    "get": {"id": "1"},
    "close": {"id": "1"},
    "create": {"title": "A"},
    "comment": {"id": "1", "body": "b"},
}
# These look for their API or check what answers, and then say that the address is wrong.
WRONG_ADDRESS = {"404": {"config"}, "non-JSON": {"config"}}


def shipped(type_name):
    return registry().integrations[type_name].cls


class TestMediaWikiSource(IntegrationContract):
    integration, settings = shipped("mediawiki_source"), LOGIN | {"username": "Reader@bot"}
    other_kinds = WRONG_ADDRESS


class TestMediaWikiPublisher(TestMediaWikiSource):
    integration, arguments = shipped("mediawiki_publisher"), DOCUMENTS


class TestWordPressSource(IntegrationContract):
    integration, settings = shipped("wordpress_source"), LOGIN


class TestWordPressPublisher(TestWordPressSource):
    integration, arguments = shipped("wordpress_publisher"), DOCUMENTS


class TestGitea(IntegrationContract):
    integration, settings, arguments = shipped("gitea"), FORGE, ISSUES


class TestGiteaSource(TestGitea):
    integration = shipped("gitea_source")


class TestGitHub(TestGitea):
    integration = shipped("github")


class TestGitHubSource(TestGitea):
    integration = shipped("github_source")


class TestFeed(IntegrationContract):
    integration, settings = shipped("feed"), LOGIN


class TestS3(IntegrationContract):
    integration = shipped("s3")
    settings = {
        "endpoint_url": URL,
        "bucket": "b",
        "access_key_id": "a",
        "secret_access_key": SECRET,
    }


class TestJsonApi(IntegrationContract):
    integration = shipped("json_api")
    settings = {"url": URL, "auth": "query", "key_name": "key", "token": SECRET}


class TestFolder(DeclarationContract):
    integration, settings = shipped("folder"), {"path": sdk.MANUAL}


class TestNats(IntegrationContract):
    integration, settings = shipped("nats"), LOGIN


class TestPrometheus(IntegrationContract):
    integration, settings = shipped("prometheus"), LOGIN
    arguments = {"query": {"query": "up"}, "query_range": {"query": "up"}}


class TestAlertmanager(IntegrationContract):
    integration, settings = shipped("alertmanager"), LOGIN
    arguments = {"silence": {"labels": {"job": "a"}, "comment": "Planned work"}}


class TestOpenMediaVault(IntegrationContract):
    integration, settings = shipped("openmediavault"), LOGIN


class TestMcpServer(IntegrationContract):
    integration, settings = shipped("mcp_server"), {"url": URL, "headers": {"X-Key": SECRET}}


class TestOpenApi(IntegrationContract):
    integration, settings = shipped("openapi"), {"spec_url": URL, "auth": "bearer", "token": SECRET}
    other_kinds = {"non-JSON": {"config"}}


def test_none_is_left_out():
    covered = {each.integration for name, each in globals().items() if name.startswith("Test")}

    assert covered == {entry.cls for entry in registry().integrations.values()}


@pytest.mark.parametrize("entry", registry().integrations.values(), ids=lambda entry: entry.id)
def test_it_has_a_description_steps_a_licensed_icon_and_a_row_in_the_docs(entry):
    root = Path(integrations.__file__).parent
    vendors, steps = root / "vendors", " ".join(entry.cls.SETUP_STEPS)
    icons = {path.read_text().strip(): path for path in vendors.rglob("*.svg")}

    assert entry.description and steps and entry.icon
    assert ("{callback_url}" in steps) == entry.uses_oauth
    assert ("Preview" in steps) <= entry.syncs
    assert (
        str(icons[entry.icon].relative_to(vendors)) in (vendors / "ICON-LICENSES.txt").read_text()
    )
    assert f"`{entry.id}`" in (root.parent / "docs/integrations/README.md").read_text()


def test_no_vendor_is_named_outside_its_own_module():
    names = (
        r"(?i)mediawiki|wordpress|gitea|forgejo|github|\bnats\b|prometheus|alertmanager|mediavault"
    )
    root = Path(integrations.__file__).parent
    sources = [*root.rglob("*.py"), *(root.parent / "project").rglob("*.py")]
    sources += (root.parent / "templates").rglob("*.html")
    # It writes Prometheus's format, and knows nothing of that integration.
    sources.remove(root / "services" / "operations" / "metrics.py")

    assert [
        p for p in sources if "vendors" not in p.parts and re.search(names, p.read_text())
    ] == []
