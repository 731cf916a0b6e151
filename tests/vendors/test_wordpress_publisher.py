"""Through the gate, against a real WordPress."""

import pytest


@pytest.fixture
def call(space):
    """An agent's call of whichever publisher is connected, approved if it has to be."""
    agent = space.agent()

    def call(tool, **arguments):
        made = agent.post(f"resolve/document-publisher/{tool}/", json=arguments).json()
        assert (made["status"] == "pending") == (tool == "publish"), made
        if tool == "publish":
            space.decide(made, "approve")
            return agent.get(f"calls/{made['id']}/").json()
        return made

    return call


@pytest.fixture
def site(space, wordpress):
    space.connect("wordpress_publisher", **wordpress.settings())
    return wordpress


def test_the_same_agent_publishes_to_mediawiki_then_wordpress(space, call, private_wiki, wordpress):
    def report():
        published = call("publish", title="Storm report", text="The pier held.")["result"]
        assert call("get", id=published["id"])["result"]["text"] == "The pier held."
        return published

    wiki = space.connect("mediawiki_publisher", **private_wiki.settings())
    assert report()["url"].startswith(private_wiki.url)
    assert private_wiki.source("Storm report") == "The pier held."
    private_wiki.delete("Storm report")

    space.api.delete(f"connections/{wiki['id']}/")
    space.connect("wordpress_publisher", **wordpress.settings())
    post = wordpress.post(report()["id"])
    assert (post["status"], post["content"]["raw"]) == ("publish", "The pier held.")
    assert private_wiki.source("Storm report") is None


def test_search_and_get(site, call):
    post = site.create("Tides", "<p>High <b>water</b></p>")
    page = site.create("Water", post_type="pages")
    draft = site.create("Water draft", status="draft")
    found = call("search", query="water")["result"]
    assert [(each["id"], each["snippet"]) for each in found] == [
        (post, "High water"),
        (page, "Words."),
    ]
    assert len(call("search", query="water", limit=1)["result"]) == 1
    assert call("get", id=post)["result"]["text"] == "High **water**"
    assert call("get", id=post, format="source")["result"]["text"] == "<p>High <b>water</b></p>"
    assert call("get", id=page)["result"]["title"] == "Water"
    for id in (draft, "0", "Tides", "../users/1"):
        assert call("get", id=id, format="source")["error"]["kind"] == "not_found"


@pytest.mark.parametrize(
    "title", ["About", 'Q&A: "salt" -rope <b> 100%', "It's 2x4 -- C:\\new", "灯台", "?!", "0"]
)
def test_publishing_a_title_again_replaces_its_text(site, call, title):
    similar = site.create(f"{title} again")
    first = call("publish", title=title, text="One")["result"]
    second = call("publish", title=title, text="Two \\ é")["result"]
    assert first["id"] == second["id"] != similar
    assert site.post(first["id"])["content"]["raw"] == "Two \\ é"


def test_a_draft_is_left_alone_and_twins_are_refused(site, call):
    draft = site.create("Tides", status="draft")
    assert call("publish", title="Tides", text="New")["result"]["id"] != draft
    site.create("Tides", post_type="pages")
    assert "Several posts" in call("publish", title="Tides", text="Newer")["error"]["message"]


def test_undo_restores_the_text_or_bins_a_new_post(space, site, call):
    old = site.create("Tides", "<!-- wp:paragraph --><p>Old</p><!-- /wp:paragraph -->")
    before = site.post(old)["content"]["raw"]
    replaced, created = (call("publish", title=title, text="New") for title in ("Tides", "Fog"))
    assert site.post(old)["content"]["raw"] == "New"
    for made in (replaced, created):
        assert space.decide(made, "undo").json()["status"] == "succeeded"
    assert site.post(old)["content"]["raw"] == before
    assert site.post(created["result"]["id"])["status"] == "trash"


@pytest.mark.parametrize("change", [{"content": "Mine"}, {"title": "Mine"}, {"status": "draft"}])
def test_undo_refuses_after_a_later_change(space, site, call, change):
    made = call("publish", title="Tides", text="New")
    site.edit(id := made["result"]["id"], **change)
    changed = site.post(id)
    assert "nothing was undone" in space.decide(made, "undo").text
    assert site.post(id) == changed


@pytest.mark.parametrize(
    ("role", "says", "status"),
    [("author", "; may publish", "succeeded"), ("subscriber", "; may not publish", "failed")],
)
def test_what_a_role_may_do(space, wordpress, call, role, says, status):
    others = wordpress.create("Tides")
    connection = space.connect("wordpress_publisher", **wordpress.settings(role))
    assert f"signed in as {role}{says}" in space.verify(connection).json()["detail"]
    made = call("publish", title="Tides", text="New")
    assert made["status"] == status, made
    assert wordpress.post(others)["content"]["raw"] == "Words."


def test_a_wrong_or_missing_password(space, wordpress, call):
    space.connect("wordpress_publisher", **wordpress.settings(password="not-the-one"))
    assert call("search", query="tides")["error"]["kind"] == "auth"
    space.connect("wordpress_publisher", url=wordpress.url)
    assert call("search", query="tides")["result"] == []
    assert call("publish", title="Tides", text="New")["error"]["kind"] == "auth"
