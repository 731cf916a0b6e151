import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.steps import choose_integration, field, follow, press, start_a_data_set
from tests.servers.tidegate import running_tidegate

PRINT_SETTINGS = """
import json
from integrations.models import Connection
from integrations.services.connecting.stored import values_of
print(json.dumps(values_of(Connection.objects.get())))
"""


@pytest.fixture
def tidegate(tmp_path):
    environment = {
        "TIDEGATE_INTEGRATION_PLUGINS": "tests.web.every_kind",
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    with running_tidegate(tmp_path, "--web-only", env=environment) as server:
        yield server


def stored(tidegate):
    return json.loads(tidegate.run("shell", "--no-imports", "-c", PRINT_SETTINGS).stdout)


def group(page, name):
    return page.get_by_role("group", name=name, exact=True)


def fill_last_row(group, name, value):
    field(group, "Name").last.fill(name)
    field(group, "Value").last.fill(value)


def test_a_form_with_every_kind_of_field(page, tidegate):
    start_a_data_set(page, tidegate)
    choose_integration(page, "Basic integration", "Every kind")
    for label, text in {
        "Server address": "http://127.0.0.1:9/",
        "API token": "canary-token",
        "Private key": "canary-key\nsecond line\n",
        "Spare tokens": "canary-one\ncanary-two",
        "Nickname": "Gull",
        "Notes": "one\ntwo",
        "Port": "443",
        "Ratio": "0.5",
        "Tags": "a\nb",
        "Sizes": "1\nlarge",
        "Attempts": "5",
        "Extra": '{"deep": [1]}',
    }.items():
        field(page, label).fill(text)
    for label, choice in {"Compress": "No", "Mode": "fast", "Level": "2"}.items():
        field(page, label).select_option(label=choice)
    field(page, "Is reachable").uncheck()
    field(page, "wed").check()
    fill_last_row(group(page, "Labels"), "team", "docs")
    fill_last_row(group(page, "Weights"), "title", "1.5")
    for name, choice in {"Switches": "Yes", "Ranks": "2"}.items():
        field(group(page, name), "Name").fill("first")
        field(group(page, name), "Value").select_option(label=choice)
    headers = group(page, "Headers")
    fill_last_row(headers, "X-Key", "canary-header")
    press(headers, "Add a row to Headers")
    fill_last_row(headers, "X-Other", "canary-other")
    expect(field(page, "Proxy user")).to_be_hidden()
    field(page, "Proxy").check()
    field(page, "Proxy user").fill("gateway")
    field(page, "Proxy password").fill("canary-proxy")

    press(page, "Save")
    expect(field(page, "Sizes")).to_have_accessible_description(re.compile("Item 2"))
    field(page, "Sizes").fill("1\n2")
    press(page, "Save")
    press(page, "Save anyway")
    expect(page.locator(".connection")).to_contain_text("Failed")
    expected = {
        "base_url": "http://127.0.0.1:9/",
        "api_token": "canary-token",
        "private_key": "canary-key\nsecond line\n",
        "spare_tokens": ["canary-one", "canary-two"],
        "prefix": "tide-",
        "nickname": "Gull",
        "notes": "one\ntwo",
        "port": 443,
        "ratio": 0.5,
        "is_reachable": False,
        "compress": False,
        "mode": "fast",
        "level": 2,
        "tags": ["a", "b"],
        "sizes": [1, 2],
        "days": ["wed"],
        "labels": {"team": "docs"},
        "weights": {"title": 1.5},
        "switches": {"first": True},
        "ranks": {"first": 2},
        "headers": {"X-Key": "canary-header", "X-Other": "canary-other"},
        "retry": {"attempts": 5},
        "proxy": {"user": "gateway", "password": "canary-proxy"},
        "extra": {"deep": [1]},
        "refresh_token": "",
    }
    assert stored(tidegate) == expected

    follow(page, "Edit")
    page.wait_for_load_state()
    expect(field(page, "API token")).to_have_value("")
    assert "canary" not in page.content()
    field(page, "Is reachable").check()
    field(page, "Clear Private key").check()
    field(page, "Proxy").uncheck()
    headers.get_by_role("button", name="Remove").first.click()
    press(page, "Save")
    expect(page.locator(".connection")).to_contain_text("Passed")
    assert stored(tidegate) == expected | {
        "is_reachable": True,
        "private_key": None,
        "proxy": None,
        "headers": {"X-Other": "canary-other"},
    }

    page.set_viewport_size({"width": 360, "height": 700})
    for link in ("Edit", "Cancel"):
        follow(page, link)
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, link
