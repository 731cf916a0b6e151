import json

import httpx
import pytest

from integrations.sdk.introspection import tools_of, types_of
from integrations.vendors.mediawiki import MediaWikiPublisher, MediaWikiSource
from tests.outcomes import refusal
from tests.servers.mediawiki import LIGHTHOUSE, ODD_TITLES
from tests.servers.scripted import Reply


@pytest.fixture
def reader(wiki):
    return MediaWikiPublisher.from_settings({"url": wiki.url})


@pytest.fixture
def publisher(private_wiki):
    return MediaWikiPublisher.from_settings(private_wiki.settings())


def titles(summaries):
    return [summary.title for summary in summaries]


def test_each_integration_has_one_type_and_publishing_can_be_undone():
    assert list(types_of(MediaWikiSource)) == ["document-source"]
    assert list(types_of(MediaWikiPublisher)) == ["document-publisher"]
    undo_methods = {name: tool.undo_method for name, tool in tools_of(MediaWikiPublisher).items()}
    assert undo_methods == {"search": None, "get": None, "publish": "unpublish"}


def test_search_covers_titles_and_text(reader):
    [found] = reader.search("paraffin")
    assert (found.id, found.snippet) == ("Lighthouse keeping", "Paraffin comes by boat.")
    assert titles(reader.search("tide")) == ["Tide tables", "Lighthouse keeping"]
    assert len(reader.search("herring", limit=7)) == 7


@pytest.mark.parametrize("query", ["zeppelin", '"zeppelin', "zeppelin|x", "-", "*", "(", " "])
def test_a_search_may_find_nothing(reader, query):
    assert reader.search(query) == []


def test_search_works_where_titles_have_no_search_of_their_own(wiki_relay):
    disabled = {"error": {"code": "search-title-disabled", "info": "Disabled."}}
    wiki_relay.intercept = lambda asked, _: asked.get("srwhat") == "title" and disabled
    publisher = MediaWikiPublisher.from_settings(wiki_relay.settings)
    assert titles(publisher.search("paraffin")) == ["Lighthouse keeping"]


def test_get_gives_text_or_markup(reader):
    assert reader.get("lighthouse_keeping").text.startswith("Notice: Trim the wick")
    assert reader.get("Lighthouse keeping", "source").text == LIGHTHOUSE
    assert [reader.get(title).id for title in ODD_TITLES] == ODD_TITLES
    assert refusal(reader.get, "Atlantis").kind == "not_found"


def test_a_redirect_is_followed_for_reading_but_not_for_editing(reader):
    assert reader.get("Lighthouses").id == "Lighthouse keeping"
    assert reader.get("Lighthouses", "source").text.startswith("#REDIRECT")


@pytest.mark.parametrize(
    "title",
    [
        "Tide tables|Main Page",
        "Tide tables#Spring",
        "Tide tables&#35;Spring",
        "Tide tables&num;Spring",
        "Tide&nbsp;tables",
        "\x1fTide tables",
        "Tide%20tables",
        "Pier/../Tide tables",
        "wikipedia:Tide tables",
        "Special:Version",
        "Media:Chart.png",
        "Help:",
        " ",
        "x" * 300,
    ],
)
def test_a_bad_title_reaches_no_other_page(private_wiki, publisher, title):
    assert refusal(publisher.get, title).kind == "invalid_arguments"
    assert refusal(publisher.publish, title, "Overwritten.").kind == "invalid_arguments"
    assert private_wiki.source("Tide tables").startswith("High water")


def test_undoing_a_new_page_deletes_it(private_wiki, publisher):
    done = publisher.publish("ropes & 縄 + 50%?", "Coil | them = well", "First draft")
    assert done.result.id == "Ropes & 縄 + 50%?"
    assert done.result.url == publisher.get(done.result.id).url
    assert private_wiki.source(done.result.id) == "Coil | them = well"
    publisher.unpublish(json.loads(json.dumps(done.token)))
    assert private_wiki.source(done.result.id) is None


@pytest.mark.parametrize(("before", "after"), [("Tarred.", "Painted."), ("Tarred.", ""), ("", "A")])
def test_undoing_an_edit_restores_the_text(private_wiki, publisher, before, after):
    private_wiki.edit("Hull", before)
    done = publisher.publish("Hull", after)
    assert private_wiki.source("Hull") == after
    publisher.unpublish(done.token)
    assert private_wiki.source("Hull") == before


def test_publishing_the_same_text_undoes_to_nothing(private_wiki, publisher):
    private_wiki.edit("Keel", "Older.")
    private_wiki.edit("Keel", "Oak.")
    done = publisher.publish("Keel", "Oak.")
    assert done.result.updated_at == publisher.get("Keel").updated_at
    publisher.unpublish(done.token)
    assert private_wiki.source("Keel") == "Oak."


@pytest.mark.parametrize("existed", [True, False])
@pytest.mark.parametrize("change", ["edit", "move", "delete"])
def test_undo_refuses_once_the_page_has_changed(private_wiki, publisher, existed, change):
    title = f"Mast {change} {existed}"
    if existed:
        private_wiki.edit(title, "Pine.")
    token = publisher.publish(title, "Spruce.").token
    getattr(private_wiki, change)(title, *([] if change == "delete" else [f"New {title}"]))
    before = private_wiki.source(title), private_wiki.source(f"New {title}")
    assert "nothing was undone" in refusal(publisher.unpublish, token).message
    assert (private_wiki.source(title), private_wiki.source(f"New {title}")) == before


@pytest.mark.parametrize("existed", [True, False])
def test_an_edit_at_the_same_moment_is_not_overwritten(private_wiki, wiki_relay, existed):
    title = f"Rudder {existed}"
    if existed:
        private_wiki.edit(title, "Amidships.")

    def get_there_first(asked, _):
        if asked["action"] == "edit":
            private_wiki.edit(title, "To port.")

    wiki_relay.intercept = get_there_first
    publisher = MediaWikiPublisher.from_settings(wiki_relay.settings)
    assert "same moment" in refusal(publisher.publish, title, "To starboard.").message
    assert private_wiki.source(title) == "To port."


def test_a_lost_session_never_edits_anonymously(wiki):
    publisher = MediaWikiPublisher.from_settings(wiki.settings())
    publisher.verify()
    wiki.end_sessions()
    # Directly, because the look-up that `publish` begins with would renew the login.
    publisher.api.write("edit", title="User:Admin", text="Ashore.")
    [page] = wiki.api(action="query", titles="User:Admin", prop="revisions")["query"]["pages"]
    wiki.delete("User:Admin")
    assert page["revisions"][0]["user"] == "Admin"


def test_a_write_whose_reply_is_lost_is_not_sent_again(private_wiki, wiki_relay):
    wiki_relay.intercept = lambda asked, pass_on: (
        asked["action"] == "edit" and pass_on() and Reply(status=0)
    )
    with pytest.raises(httpx.TransportError):
        MediaWikiPublisher.from_settings(wiki_relay.settings).publish("Bell", "Rung once.")
    assert sum(asked["action"] == "edit" for asked in wiki_relay.asked) == 1
    assert private_wiki.source("Bell") == "Rung once."


def test_missing_rights_are_explained(private_wiki, publisher):
    private_wiki.edit("Bylaws", "Five knots.")
    private_wiki.protect("Bylaws")
    error = refusal(publisher.publish, "Bylaws", "Fifty knots.")
    assert (error.kind, "is protected" in error.message) == ("auth", True)
    reader = MediaWikiPublisher.from_settings(private_wiki.settings(username=private_wiki.reader))
    error = refusal(reader.publish, "Graffiti", "Hello.")
    assert (error.kind, "Special:BotPasswords" in error.message) == ("auth", True)


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ({"edit": {"result": "Failure", "captcha": {"type": "simple"}}}, "auth"),
        ({"error": {"code": "ratelimited", "info": "Slow down."}}, "rate_limited"),
        ({"error": {"code": "readonly", "info": "Upgrading."}}, "http"),
        (Reply(status=302, headers={"Location": "/login"}), "body"),
    ],
)
def test_a_refused_edit_is_no_success(wiki_relay, reply, kind):
    wiki_relay.intercept = lambda asked, _: asked["action"] == "edit" and reply
    publisher = MediaWikiPublisher.from_settings(wiki_relay.settings)
    assert refusal(publisher.publish, "Horn", "Loud.").kind == kind


def test_the_namespace_filter_confines_every_tool(private_wiki):
    publisher = MediaWikiPublisher.from_settings(private_wiki.settings(namespaces=["Help"]))
    assert titles(publisher.search("blasts")) == ["Help:Signals"]
    assert publisher.search("all:paraffin") == []
    assert refusal(publisher.get, "Tide tables").kind == "not_found"
    assert "namespace Help" in refusal(publisher.publish, "Oars", "Two.").message
    assert publisher.publish("help:oars", "Two.").result.id == "Help:Oars"


def test_the_category_filter_confines_every_tool(private_wiki):
    publisher = MediaWikiPublisher.from_settings(private_wiki.settings(categories=["Coast"]))
    assert titles(publisher.search("paraffin")) == ["Lighthouse keeping"]
    assert publisher.search("ferries") == []
    assert refusal(publisher.get, "Åland ferries").kind == "not_found"
    assert "It exists" in refusal(publisher.publish, "Pier/North", "[[Category:Coast]]").message
    assert "Add [[Category:Coast]]" in refusal(publisher.publish, "Dunes", "Sand.").message
    publisher.publish("Dunes", "Sand. [[Category:Coast]]")
    assert publisher.get("Dunes").text == "Sand."
