import json
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from integrations.sdk import Checkpoint, Deleted, Incomplete, IntegrationError, Record, Skipped
from integrations.vendors.mediawiki import MediaWikiSource, feeds, source
from tests.servers.mediawiki import LIGHTHOUSE, ODD_TITLES
from tests.servers.scripted import Reply


class Mirror:
    """Keeps what the runs yield, as the host does, but never deletes by absence."""

    def __init__(self, settings):
        self.settings, self.records, self.cursor = settings, {}, None

    def run(self, after_each=lambda item: None):
        """`after_each` interrupts the run by returning True."""
        integration = MediaWikiSource.from_settings(self.settings)
        integration.cursor = self.cursor
        self.items = []
        for item in integration.fetch():
            self.items.append(item)
            if isinstance(item, Record):
                self.records[item.id] = item
            elif isinstance(item, Deleted):
                self.records.pop(item.id, None)
            elif isinstance(item, Checkpoint):
                self.cursor = json.loads(json.dumps(item.cursor))
            if after_each(item) is True:
                break
        return self

    def yielded(self, kind):
        return [item for item in self.items if isinstance(item, kind)]

    @property
    def read(self):
        return {record.title for record in self.yielded(Record)}

    @property
    def pages(self):
        return {record.title: record for record in self.records.values()}


@pytest.fixture
def no_overlap(monkeypatch):
    """Otherwise a run reads the last minutes again, which would hide a missed change."""
    monkeypatch.setattr(source, "OVERLAP", timedelta(0))


@pytest.fixture
def synced(private_wiki, no_overlap):
    def start(settings=None, **filters):
        private_wiki.let_a_second_pass()
        return Mirror(settings or private_wiki.settings(**filters)).run()

    return start


@pytest.fixture(scope="module")
def everything(wiki):
    return Mirror({"url": wiki.url}).run()


def test_every_page_is_listed_once_and_no_redirect(wiki, everything):
    assert sorted(record.title for record in everything.yielded(Record)) == sorted(wiki.titles())
    assert len(everything.records) == wiki.page_count == 300
    assert not everything.yielded(Skipped | Incomplete | Deleted)
    assert len(json.dumps(everything.cursor)) < 200


def test_the_text_is_what_a_reader_sees(wiki, everything):
    page = everything.pages["Lighthouse keeping"]
    assert page.text.startswith("Notice: Trim the wick at dusk.")
    assert "writes up the tide tables." in page.text
    assert "## Duties\n" in page.text
    assert "| Middle | 00:00 |" in page.text
    assert not [mark for mark in ("{{", "[[", "<", "edit", "Contents") if mark in page.text]
    assert page.updated_at == datetime(2024, 5, 1, 12, tzinfo=UTC)
    assert "[User's Guide](https://" in everything.pages["Main Page"].text


@pytest.mark.parametrize("title", ODD_TITLES)
def test_odd_titles_keep_their_text_and_address(everything, title):
    page = everything.pages[title]
    assert page.text == f"This page is called {title}."
    assert f'"wgArticleId":{page.id},' in httpx.get(page.url, trust_env=False).text


@pytest.mark.parametrize(
    ("filters", "titles"),
    [
        ({"namespaces": ["hELP"]}, ["Help:Mooring", "Help:Signals"]),
        ({"namespaces": [10, "template", "help_talk"]}, ["Template:Notice"]),
        ({"categories": ["coast"]}, ["Lighthouse keeping", "Tide tables"]),
        (
            {"categories": ["category:Coast", "Coast"], "namespaces": ["Main", "12"]},
            ["Help:Mooring", "Lighthouse keeping", "Tide tables"],
        ),
    ],
)
def test_filters(wiki, filters, titles):
    records = Mirror({"url": wiki.url} | filters).run().yielded(Record)
    assert sorted(record.title for record in records) == titles


def test_a_misspelt_category_is_not_an_empty_listing(wiki):
    with pytest.raises(IntegrationError, match="no Category:Caost"):
        Mirror({"url": wiki.url, "categories": ["Caost"]}).run()


def test_an_interrupted_listing_resumes(wiki, no_overlap):
    mirror = Mirror({"url": wiki.url, "namespaces": ["Main", "Help"]})
    first = mirror.run(lambda item: isinstance(item, Checkpoint)).read
    second = mirror.run().read
    assert (len(first), first & second) == (50, set())
    assert len(mirror.records) == wiki.page_count + 2


def test_only_what_changed_is_read_again(private_wiki, synced):
    private_wiki.edit("Buoys", "Red to port.")
    mirror = synced()
    assert not mirror.run().yielded(Record | Deleted)
    private_wiki.edit("Buoys", "Green to starboard.")
    private_wiki.edit("Beacons", "On the rocks.")
    private_wiki.edit("Talk:Buoys", "Not content.")
    assert mirror.run().read == {"Buoys", "Beacons"}
    assert mirror.pages["Buoys"].text == "Green to starboard."


def test_a_move_keeps_the_id_until_the_page_leaves_the_filter(private_wiki, synced):
    id = str(private_wiki.edit("Skiff", "A small boat."))
    mirror = synced()
    private_wiki.move("Skiff", "Dinghy")
    assert mirror.run().records[id].title == "Dinghy"
    assert "Skiff" not in mirror.pages
    private_wiki.move("Dinghy", "Skiff")  # Over the redirect.
    assert mirror.run().records[id].title == "Skiff"
    private_wiki.move("Skiff", "Project:Skiff", redirect=False)
    assert id not in mirror.run().records
    private_wiki.let_a_second_pass()
    mirror.run()
    private_wiki.move("Project:Skiff", "Tender")
    assert mirror.run().records[id].title == "Tender"


def test_deletions_restores_and_new_redirects(private_wiki, synced):
    for title in ("Wreck", "Hulk", "Raft"):
        private_wiki.edit(title, "Afloat.")
    mirror = synced()
    private_wiki.delete("Wreck")
    private_wiki.edit("Hulk", "#REDIRECT [[Tide tables]]")
    private_wiki.delete("Raft")
    rebuilt = private_wiki.edit("Raft", "Built again.")
    private_wiki.let_a_second_pass()
    assert not {"Wreck", "Hulk"} & mirror.run().pages.keys()
    assert [id for id, page in mirror.records.items() if page.title == "Raft"] == [str(rebuilt)]
    private_wiki.restore("Wreck")
    assert mirror.run().pages["Wreck"].text == "Afloat."


def test_pages_enter_and_leave_a_category(private_wiki, synced):
    private_wiki.edit("Ketch", "[[Category:Tall ships]] [[Category:1890]]")
    private_wiki.edit("Yawl", "Unsorted.")
    mirror = synced(categories=["Tall_ships", 1890])
    assert [record.title for record in mirror.yielded(Record)] == ["Ketch"]
    private_wiki.edit("Ketch", "Unsorted.")
    private_wiki.edit("Yawl", "[[Category:Tall ships]]")
    private_wiki.edit("Cutter", "[[Category:1890]]")
    assert set(mirror.run().pages) == {"Yawl", "Cutter"}


def test_a_changed_page_reads_as_it_does_in_a_full_listing(private_wiki, synced):
    mirror = synced()
    private_wiki.edit("Almanac", f"{{{{PAGENAME}}}} {{{{REVISIONID}}}}\n{LIGHTHOUSE * 10}")
    private_wiki.edit("Blank", "")
    assert mirror.run().read == {"Almanac", "Blank"}
    listed = Mirror(private_wiki.settings()).run()
    assert all(mirror.pages[title] == listed.pages[title] for title in mirror.read)
    private_wiki.delete("Almanac")


def test_an_edit_to_a_template_reaches_the_pages_that_use_it(private_wiki, synced):
    private_wiki.edit("Template:Depth", "four fathoms")
    private_wiki.edit("Channel", "It is {{Depth}} deep.")
    mirror = synced()
    private_wiki.edit("Template:Depth", "six fathoms")
    assert mirror.run().read == {"Channel"}
    assert mirror.pages["Channel"].text == "It is six fathoms deep."


def test_a_template_moves_pages_between_categories(private_wiki, synced):
    private_wiki.edit("Template:Open", "[[Category:Open]]")
    private_wiki.edit("Template:Shut", "Shut.")
    private_wiki.edit("East lock", "{{Open}}")
    private_wiki.edit("West lock", "{{Shut}}")
    mirror = synced(categories=["Open"])
    private_wiki.edit("Template:Open", "Shut.")
    private_wiki.edit("Template:Shut", "[[Category:Open]]")
    private_wiki.let_a_second_pass()
    assert "East lock" not in mirror.run().pages
    private_wiki.run_jobs()
    assert set(mirror.run().pages) == {"West lock"}


def test_changes_made_during_a_run_are_not_lost(private_wiki, no_overlap, monkeypatch):
    monkeypatch.setattr(feeds, "BATCH", 3)
    private_wiki.edit("Anchor", "Up.")
    private_wiki.edit("Winch", "Turns.")
    private_wiki.let_a_second_pass()

    def meddle(item):
        if isinstance(item, Record) and item.text == "Up.":
            private_wiki.edit("Anchor", "Down.")
            private_wiki.move("Winch", "Aft winch", redirect=False)
        if isinstance(item, Record) and item.text == "Down.":
            private_wiki.edit("Anchor", "Dragging.")
            private_wiki.let_a_second_pass()

    mirror = Mirror(private_wiki.settings()).run(meddle)
    assert mirror.pages["Aft winch"].text == "Turns."
    assert mirror.run().pages["Anchor"].text == "Dragging."


def test_a_long_list_of_changes_resumes(private_wiki, synced, monkeypatch):
    mirror = synced()
    monkeypatch.setattr(feeds, "BATCH", 2)
    for title in ("Flag A", "Flag B", "Flag C"):
        private_wiki.edit(title, "Flying.")
        private_wiki.let_a_second_pass()
    assert mirror.run(lambda item: isinstance(item, Checkpoint)).read == {"Flag A", "Flag B"}
    assert mirror.run().read == {"Flag B", "Flag C"}


def test_a_change_that_shows_up_late_is_still_read(private_wiki):
    mirror = Mirror(private_wiki.settings(namespaces=["User"])).run()
    private_wiki.edit("User:Pilot", "Aboard.")
    private_wiki.let_a_second_pass()
    mirror.cursor["since"] = private_wiki.now()
    assert "User:Pilot" in mirror.run().pages


def test_an_old_cursor_holds_while_recent_changes_reach_back(synced, monkeypatch):
    mirror = synced()
    monkeypatch.setattr(feeds, "SURELY_KEPT", timedelta(0))
    assert mirror.run().read == set()


@pytest.mark.parametrize(
    "spoilt",
    [
        {"since": "2020-01-01T00:00:00Z"},
        {"since": "2999-01-01T00:00:00Z"},
        {"since": "yesterday"},
        {"scope": "other filters"},
        {"retry": list(range(source.MOST_RETRIES + 1))},
    ],
)
def test_a_cursor_that_cannot_be_trusted_lists_everything(wiki, spoilt):
    mirror = Mirror({"url": wiki.url, "namespaces": ["Help"]}).run()
    mirror.cursor |= spoilt
    assert mirror.run().read == {"Help:Mooring", "Help:Signals"}
    assert mirror.items[0] == Checkpoint(None) and mirror.cursor["listing"] is None


def test_a_session_that_ends_during_a_run_loses_nothing(private_wiki, monkeypatch):
    monkeypatch.setattr(feeds, "BATCH", 8)
    mirror = Mirror(private_wiki.settings())
    mirror.run(lambda item: isinstance(item, Checkpoint) and private_wiki.end_sessions())
    assert sorted(mirror.pages) == sorted(private_wiki.titles())


@pytest.mark.parametrize(
    "failure",
    [
        Reply(status=500),
        Reply(status=0),
        Reply(b"<b>Fatal error</b>"),
        Reply({"parse": None}),
        Reply({"error": {"code": "permissiondenied", "info": "No."}}),
        Reply(b"", headers={"Content-Length": 60 * 1024 * 1024}),
    ],
)
def test_a_page_that_fails_is_skipped_and_tried_again(private_wiki, wiki_relay, synced, failure):
    id = str(private_wiki.edit("Help:Knots", "Bowline."))
    wiki_relay.intercept = lambda asked, _: failure if asked.get("pageid") == id else None
    mirror = synced(wiki_relay.settings | {"namespaces": ["Help"]})
    [skipped] = mirror.yielded(Skipped)
    assert (skipped.id, "Help:Knots" in skipped.reason) == (id, True)
    assert "Help:Signals" in mirror.pages
    wiki_relay.intercept = lambda asked, _: None
    assert mirror.run().read == {"Help:Knots"}
    assert mirror.cursor["retry"] == []


def test_a_page_left_out_of_a_reply_is_not_deleted(wiki_relay):
    wiki_relay.intercept = lambda asked, _: "pageids" in asked and {"query": {"pages": [None]}}
    mirror = Mirror(wiki_relay.settings).run()
    assert mirror.yielded(Skipped)
    assert not mirror.yielded(Deleted)


@pytest.mark.parametrize(
    "reply",
    [
        {"query": {"allpages": []}, "continue": {"apcontinue": "A", "continue": "-||"}},
        {"query": {"allpages": [None]}},
        {"query": {"allpages": None}},
        {"query": None},
    ],
)
def test_a_listing_with_gaps_is_incomplete_and_goes_on_later(wiki_relay, reply):
    wiki_relay.intercept = lambda asked, _: asked.get("list") == "allpages" and reply
    mirror = Mirror(wiki_relay.settings | {"namespaces": ["Help"]}).run()
    assert isinstance(mirror.items[-1], Incomplete)
    wiki_relay.intercept = lambda asked, _: None
    assert "Help:Signals" in mirror.run().pages


def busy(code):
    headers = {"Retry-After": 0, "MediaWiki-API-Error": code}
    return Reply({"error": {"code": code, "info": "Busy."}}, headers=headers)


def test_a_moment_of_lag_is_waited_out(wiki_relay):
    replies = [busy("maxlag")]
    wiki_relay.intercept = lambda asked, _: "maxlag" in asked and replies and replies.pop()
    assert "Tide tables" in Mirror(wiki_relay.settings).run().pages
    assert replies == []


@pytest.mark.parametrize("code", ["maxlag", "ratelimited"])
def test_a_wiki_that_stays_busy_ends_the_run(wiki_relay, code):
    wiki_relay.intercept = lambda asked, _: asked["action"] == "parse" and busy(code)
    with pytest.raises(IntegrationError) as raised:
        Mirror(wiki_relay.settings).run()
    assert raised.value.kind == "rate_limited"
