import html
import json
import re

import pytest

from integrations.models import Agent, Grant
from integrations.sdk import IntegrationError, ToolDef
from integrations.services.team import keys
from integrations.web.forms import input_key
from tests.plugins import scripted_source
from tests.web.client import Browser
from tests.web.markup import untouched


@pytest.fixture
def agent(space):
    return space.agent(access=None)


def add(browser, agent, target):
    return browser.post(f"agents/{agent.id}/grants/add/", {"target": target}).url


def save(browser, path, page=None, reasons=None, **policies):
    posted = untouched(page or browser.get(path).text)
    posted |= {f"policy:{input_key(name)}": policy for name, policy in policies.items()}
    posted |= {f"reason:{input_key(name)}": reason for name, reason in (reasons or {}).items()}
    return browser.post(path, posted, follow=True).text


def row(page, tool):
    [found] = [
        item for item in page.split('<li class="setting">') if f"tool-{input_key(tool)}" in item
    ]
    return " ".join(re.sub("<[^>]+>", " ", found.partition("</li>")[0]).split())


def offered(agent):
    return {tool["name"]: tool["policy"] for tool in agent.get("tools/").json()["results"]}


def test_the_narrowest_policy_decides_and_the_page_says_what_holds(admin, agent, remotes):
    assert "No access" in admin.get("agents/").text
    wiki = add(admin, agent, f"connection:{remotes['wiki']}")
    assert "1 grant<" in admin.get("agents/").text
    save(admin, wiki, write="allow")
    save(admin, add(admin, agent, "all"), read="ask")
    page = save(admin, add(admin, agent, "type:lookup"), write="deny")

    assert offered(agent) == {"wiki_read": "ask", "wiki_write": "allow", "mail_read": "ask"}
    assert "Now on Mail: Denied Now on Wiki: Allowed" in row(page, "write")
    assert add(admin, agent, f"connection:{remotes['wiki']}") == wiki
    assert offered(agent)["wiki_write"] == "allow"
    admin.post(f"{wiki}revoke/")
    assert "wiki_write" not in offered(agent)


@pytest.mark.parametrize("target", ["", "type:", "connection:", "type:nonsense", "everything"])
def test_a_target_that_names_nothing_grants_nothing(admin, agent, target):
    assert "notice bad" in admin.get(add(admin, agent, target)).text
    assert not Grant.objects.exists()


def test_a_refusal_is_beside_its_tool_and_keeps_what_was_chosen(space, agent, remotes):
    browser = Browser(space.member("admin").user)
    path = add(browser, agent, f"connection:{remotes['mail']}")

    page = save(browser, path, read="deny", write="allow")

    assert "cannot be undone, so it must ask" in row(page, "write")
    assert "must ask" not in row(page, "read") and "Reason for an exception" not in page
    assert Grant.objects.get().tools == {}
    assert "Only a superuser" in save(browser, path, write="allow", reasons={"write": "Please."})
    save(browser, path, page, write="ask")
    assert Grant.objects.get().tools == {"read": "deny", "write": "ask"}


def test_an_exception_is_recorded_shown_lapses_and_is_renewed(space, admin, agent, remotes):
    path = add(admin, agent, f"connection:{remotes['mail']}")

    page = save(admin, path, write="allow", reasons={"write": "Only a test inbox."})
    assert "Recorded by root just now : “Only a test inbox.”" in row(page, "write")
    assert offered(agent)["mail_write"] == "allow"

    space.edit({"id": remotes["mail"]}, config={"note": "Moved"})
    page = save(admin, path, read="deny")
    assert "Lapsed exception" in row(page, "write")
    assert offered(agent) == {"mail_write": "ask"}

    save(admin, path, reasons={"write": "Checked again."})
    assert offered(agent) == {"mail_write": "allow"}
    save(admin, path, write="")
    assert Grant.objects.get().exceptions == {}


def test_two_thousand_tools_are_paged_and_no_policy_is_lost(space, admin, agent, provider):
    provider.tools = [ToolDef(f"t{n:04}", writes=n % 2 == 0) for n in range(2000)]
    path = add(admin, agent, f"connection:{space.connect('provider')['id']}")

    admin.post(f"{path}?only=writes", {"all": "deny"})
    stale = admin.get(path).text
    save(admin, f"{path}?q=t0003", t0003="ask")
    save(admin, f"{path}?page=80", t1999="ask")
    save(admin, path, stale, t0000="", t0001="deny")

    assert len(untouched(stale)) < 100
    expected = {f"t{n:04}": "deny" for n in range(2, 2000, 2)}
    assert Grant.objects.get().tools == expected | {"t0001": "deny", "t0003": "ask", "t1999": "ask"}


def test_policies_outlast_a_provider_that_is_down(space, admin, agent, provider):
    async def down(self):
        raise IntegrationError("transport", "Down.")

    provider.tools = [ToolDef("odd\nname"), ToolDef("other")]
    connection = space.connect("provider")["id"]
    path = add(admin, agent, f"connection:{connection}")
    save(admin, path, **{"odd\nname": "deny", "other": "deny"})
    provider.tools = down
    admin.post(f"connections/{connection}/tools/refresh/")

    page = save(admin, path, other="ask")

    assert "could not be listed" in page and "Its policy is kept" in row(page, "odd\nname")
    assert Grant.objects.get().tools == {"odd\nname": "deny", "other": "ask"}


def test_the_search_switch_leaves_grants_alone(space, admin):
    path = f"agents/{space.agent().id}/"
    admin.post(path, untouched(admin.get(path).text) | {"searches_tools": "on"})
    assert (Agent.objects.get().searches_tools, Grant.objects.count()) == (True, 1)
    admin.post(path, {"name": "Assistant"})
    assert not Agent.objects.get().searches_tools


def test_mcp_settings_hold_the_key_only_when_it_is_new(admin, settings):
    def server(page):
        text = re.search('id="mcp-settings">(.+?)</code>', page, re.DOTALL)[1]
        return json.loads(html.unescape(text))["mcpServers"]["handbook"]

    settings.PUBLIC_URL = "https://tidegate.example"
    new = server(admin.post("agents/", {"name": "Assistant", "access": "all"}).text)
    agent = keys.authenticate(new["headers"]["Authorization"].removeprefix("Bearer ")).agent

    assert new["url"] == "https://tidegate.example/mcp/handbook"
    later = server(admin.get(f"agents/{agent.pk}/").text)
    assert later == new | {"headers": {"Authorization": "Bearer YOUR_KEY"}}


def test_the_record_tools_show_as_allowed_and_cannot_be_set_to_ask(space, register):
    register(scripted_source())
    space.connect("scripted")

    page = Browser(space.user).get(f"agents/{space.agent().id}/grants/").text

    assert "search_records" in page and "Unavailable" not in page
    assert 'type="radio"' in page and not re.search(r'type="radio"[^>]*value="ask"', page)
