"""Against a real WordPress. Replies that are not WordPress's are scripted."""

import pytest

from integrations.vendors.wordpress import api
from tests.outcomes import counts
from tests.servers.scripted import Reply


@pytest.fixture
def asked(monkeypatch):
    """Each request's query. `asked.before` is called with it first."""

    class Queries(list):
        before = staticmethod(lambda query: None)

    queries, real = Queries(), api.Api._send

    def send(self, method, route, query, body=None):
        queries.append(query)
        queries.before(query)
        return real(self, method, route, query, body)

    monkeypatch.setattr(api.Api, "_send", send)
    return queries


def test_create_edit_rename_and_delete(space, wordpress):
    edited, renamed, deleted, withdrawn = (wordpress.create(title) for title in "ABCD")
    page = wordpress.create("Café &amp; 灯台", "<h2>Hours</h2><p>All <b>day</b></p>", "pages")
    wordpress.create("Draft", status="draft")
    wordpress.create("Private", status="private")
    connection = space.connect("wordpress_source", **wordpress.settings())
    assert counts(space.sync(connection)) == ("succeeded", 5, 0, 0, 0)
    record = space.records()[page]
    assert (record["title"], record["text"]) == ("Café & 灯台", "## Hours\n\nAll **day**")
    assert record["url"] == f"{wordpress.url}/?page_id={page}"

    wordpress.edit(edited, content="Other words.")
    wordpress.edit(renamed, title="Renamed", slug="renamed")
    wordpress.edit(withdrawn, status="draft")
    wordpress.delete(deleted)
    assert counts(space.sync(connection)) == ("succeeded", 0, 2, 2, 0)
    records = space.records()
    assert set(records) == {edited, renamed, page}
    assert (records[edited]["text"], records[renamed]["title"]) == ("Other words.", "Renamed")


def test_later_runs_read_only_what_changed(space, wordpress, asked):
    wordpress.fill(205)
    connection = space.connect("wordpress_source", url=wordpress.url)
    assert counts(space.sync(connection)) == ("succeeded", 205, 0, 0, 0)
    wordpress.edit(id := min(space.records()), content="Other words.")
    asked.clear()
    assert counts(space.sync(connection)) == ("succeeded", 0, 1, 0, 0)
    assert [query["include"] for query in asked if "include" in query] == [id]


def test_a_deletion_during_the_listing_loses_no_other_post(space, wordpress, asked, monkeypatch):
    monkeypatch.setattr(api, "PAGE_SIZE", 3)
    ids = [wordpress.create(title) for title in "ABCDEFG"]
    connection = space.connect("wordpress_source", **wordpress.settings())
    space.sync(connection)
    asked.before = lambda query: query.get("offset") == 2 and [*map(wordpress.delete, ids[:2])]
    assert counts(space.sync(connection)) == ("partial", 0, 0, 0, 0)
    asked.before = lambda query: None
    assert counts(space.sync(connection)) == ("succeeded", 0, 0, 2, 0)
    assert set(space.records()) == set(ids[2:])


def test_a_post_that_cannot_be_rendered_is_skipped_and_kept(space, wordpress):
    broken, other = wordpress.create("A"), wordpress.create("B")
    connection = space.connect("wordpress_source", **wordpress.settings())
    space.sync(connection)
    wordpress.sql(f"update wp_posts set post_content = '[crash]' where id = {broken}")
    wordpress.edit(other, content="Other words.")
    assert counts(space.sync(connection)) == ("partial", 0, 1, 0, 1)
    assert space.records()[broken]["text"] == "Words."


def test_a_wrong_password_does_not_pass_as_none(space, wordpress):
    wordpress.create("Public")
    connection = space.connect("wordpress_source", **wordpress.settings(password="not-the-one"))
    assert space.verify(connection).json()["kind"] == "auth"
    assert counts(space.sync(connection)) == ("failed", 0, 0, 0, 0)
    space.edit(connection, config=wordpress.settings())
    assert space.sync(connection)["added"] == 1


@pytest.mark.parametrize("path", ["", "/", "/wp-admin/edit.php?x=1", "/wp-json/wp/v2", "/?p=1"])
def test_addresses_that_people_paste(space, wordpress, path):
    connection = space.connect("wordpress_source", url=wordpress.url + path)
    assert space.verify(connection).json()["detail"] == "Harbour & Co, WordPress, not signed in"


def test_an_unknown_post_type(space, wordpress):
    connection = space.connect("wordpress_source", url=wordpress.url, post_types=["recipes"])
    assert space.verify(connection).json()["kind"] == "not_found"


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (Reply(b"<html>Sign in</html>"), "failed"),
        (Reply(status=302, headers={"Location": "/wp-login.php"}), "failed"),
        (Reply(b"null", headers={"X-WP-Total": 0}), "failed"),
        (Reply([]), "failed"),
        (Reply([], headers={"X-WP-Total": 5}), "partial"),
        (Reply([{"id": 1}], headers={"X-WP-Total": 10**9}), "partial"),
    ],
)
def test_a_bad_listing_is_never_complete(space, upstream, reply, status):
    upstream.routes["/"] = reply
    assert space.sync(space.connect("wordpress_source", url=upstream.url))["status"] == status
