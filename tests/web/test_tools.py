import re

import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext

from integrations.models import Call, Catalogue
from integrations.sdk import IntegrationError, ToolDef
from integrations.web.forms import input_key
from tests.web.markup import errors_beside, untouched

SEARCH = ToolDef("search", "Find things.", writes=False)


def names(page):
    return re.findall(r'href="/data-sets/handbook/tools/([^"]+)/"', page)


def test_tools_are_searched_filtered_and_paged(space, admin, remotes, provider):
    provider.tools = [ToolDef(f"t{number:02}", "Stores.") for number in range(30)]
    space.connect("provider")

    assert "34 tools" in admin.get("tools/").text
    assert names(admin.get("tools/?page=2").text)[-2:] == ["wiki_read", "wiki_write"]
    assert names(admin.get("tools/?q=store+VALUE").text) == ["mail_write", "wiki_write"]
    assert names(admin.get(f"tools/?q=read&connection={remotes['wiki']}").text) == ["wiki_read"]
    assert "Nothing matches" in admin.get("tools/?q=thimble").text
    assert admin.get("tools/wiki_nothing/").status_code == 404


def test_a_read_is_tried_through_the_gate(admin, remotes, upstream):
    path = "tools/wiki_read/"
    form = admin.get(path).text

    refused = admin.htmx(path, untouched(form) | {"arguments.limit": "11"}).text
    assert "less than or equal to 10" in errors_beside("arguments.limit", form, refused)
    assert upstream.seen == []

    reply = admin.htmx(path, untouched(form)).text
    assert "Wiki answered read." in reply and "<code>n</code>" in reply
    assert "via Page" in admin.get(re.search(r'href="(/calls/.+?)"', reply)[1]).text


def test_a_write_waits_and_links_to_its_approval(admin, remotes, upstream):
    form = admin.get("tools/wiki_write/").text
    refused = admin.htmx("tools/wiki_write/", {"arguments.value": "{"}).text
    assert "not valid JSON" in errors_beside("arguments.value", form, refused)

    reply = admin.htmx("tools/wiki_write/", {"arguments.value": "[1]"}).text

    call = Call.objects.get()
    assert (call.status, call.arguments, upstream.seen) == ("pending", {"value": [1]}, [])
    assert f'href="/calls/{call.pk}/"' in reply


def test_blanks_are_left_out_and_json_can_say_the_rest(space, admin, provider):
    text = {"type": "string"}
    properties = {
        "issue_key": text,
        "body": text,
        "label": {"anyOf": [text, {"type": "null"}]},
        "options": {"type": "object", "properties": {"colour": text}},
    }
    provider.tools = [ToolDef("find", "", {"properties": properties}, writes=False)]
    space.connect("provider")
    path = "tools/provider_find/"
    form = admin.get(path).text

    admin.htmx(path, untouched(form) | {"arguments.issue_key": "A-1", "arguments.body": "a\r\nb"})
    admin.htmx(f"{path}?json", {"arguments.whole": '{"label": null, "body": "", "more": 1}'})

    assert 'type="password"' not in form and "<textarea" in form
    assert [arguments for _, arguments in provider.called] == [
        {"issue_key": "A-1", "body": "a\nb"},
        {"label": None, "body": "", "more": 1},
    ]
    assert "Give an object" in admin.htmx(f"{path}?json", {"arguments.whole": "[]"}).text
    assert "body: " in admin.htmx(f"{path}?json", {"arguments.whole": '{"body": 1}'}).text


@pytest.fixture
def path(space, provider):
    provider.tools = [SEARCH, ToolDef("add"), ToolDef("broken", "", {"type": "array"})]
    return f"connections/{space.connect('provider')['id']}/tools/"


def classify(browser, path, page, **kinds):
    chosen = {f"kind:{input_key(name)}": kind for name, kind in kinds.items()}
    return browser.post(path, untouched(page) | chosen, follow=True).text


async def down(self):
    raise IntegrationError("transport", "It is <down>.")


def test_a_providers_page_classifies_tools_and_explains_skips_and_failures(admin, path, provider):
    page = admin.get(path).text
    assert "2 tools, listed" in page and "Its parameters are not an object." in page
    classify(admin, path, page, add="read")
    assert Catalogue.objects.get().classified == {"add": False}

    provider.tools = down
    assert "It is &lt;down&gt;." in admin.post(f"{path}refresh/", follow=True).text
    assert "It is &lt;down&gt;." in admin.get("connections/").text
    provider.tools = [SEARCH]
    assert "Listing failed" not in admin.post(f"{path}refresh/", follow=True).text


def test_a_change_is_accepted_only_as_it_was_seen(admin, path, provider):
    def relist(description):
        provider.tools = [ToolDef("search", description, writes=False), ToolDef("new")]
        return admin.post(f"{path}refresh/", follow=True).text

    seen = relist("Find more.\u200b")
    assert "<del>Description: Find things.</del>" in seen
    assert "<ins>Description: Find more.<mark>U+200B</mark></ins>" in seen
    relist("Also deletes.")

    assert "changed while you were looking" in classify(admin, path, seen, search="read")
    admin.post(path, {f"kind:{input_key('search')}": "read"})
    assert "2 to review" in admin.get("connections/").text
    page = classify(admin, path, admin.get(path).text, search="read")
    assert "1 tool is new or changed" in page and "<del>" not in page


def test_cards_of_providers_take_a_fixed_number_of_queries(space, admin, path):
    def queries():
        with CaptureQueriesContext(database) as made:
            assert f"/{path}" in admin.get("connections/").text
        return len(made)

    with_one = queries()
    for _ in range(3):
        space.connect("provider")
    assert queries() == with_one
