"""The record browser."""

import pytest

from integrations import models
from integrations.sdk import Record
from integrations.services.sync import engine, runs
from integrations.services.sync.lease import Lease
from tests.web.client import Browser

pytestmark = pytest.mark.database

PAGES = [Record(n, f"Page {n}", f"Body {n}") for n in range(30)]


@pytest.fixture
def script(script):
    script.listing = PAGES
    return script


@pytest.fixture
def source(space, script):
    space.sync(made := space.connect("scripted"))
    return made


@pytest.mark.parametrize("query", ["", "body"])
def test_records_are_filtered_and_paged(space, source, query):
    space.sync(space.connect("scripted", "Copy"))
    browser, address = Browser(space.user), f"?q={query}&connection={source['id']}"

    first, second, third = (browser.get(f"records/{address}&page={n}").text for n in (1, 2, 3))

    assert (first.count(">Page "), second.count(">Page ")) == (25, 5)
    assert f'rel="next" href="{address}&page=2"'.replace("&", "&amp;") in first
    assert "26 to 30" in second and "Page 29" in second and 'rel="next"' not in second
    assert "Nothing on this page" in third


def test_matches_are_marked_and_outside_text_stays_text(space, script, source):
    text = "hay " * 500 + "<script>Néedle</script> " + "hay " * 500
    script.listing = [*PAGES, Record("long", "<i>Stack</i>", text)]
    space.sync(source)

    html = Browser(space.user).get("records/?q=needle").text

    assert "hay &lt;script&gt;<strong>Néedle</strong>&lt;/script&gt; hay" in html
    assert "&lt;i&gt;Stack" in html
    assert "Nothing matches" in Browser(space.user).get("records/?q=thimble").text


def test_a_record_is_formatted_and_its_exact_text_is_a_link_away(space, script, source):
    script.listing = [Record("tides", "Tides", "**High** <b>water</b>")]
    space.sync(source)
    browser, path = Browser(space.user), f"records/{models.Record.objects.get(title='Tides').pk}/"

    html = browser.get(path).text

    assert "<strong>High</strong> &lt;b&gt;water" in html and 'href="?exact"' in html
    assert "**High** &lt;b&gt;water" in browser.get(f"{path}?exact").text


def test_the_page_says_while_search_is_catching_up(space, script, source):
    browser, script.listing = Browser(space.user), [Record(n, text="new") for n in range(600)]
    assert "catching up" not in browser.get("records/").text

    runs.request(space.access, models.Connection.objects.get())
    engine.execute(Lease.take_next(), waits_for_index=False)

    assert "catching up" in browser.get("records/").text
    assert "catching up" in browser.get("records/?q=new").text


def test_an_operator_restores_a_deleted_record(space, script, source):
    script.listing = PAGES[:29]
    space.sync(source)
    viewer, operator = (Browser(space.member(role).user) for role in ("viewer", "operator"))
    restore = f"records/{models.Record.objects.get(external_id='29').pk}/restore/"
    listed = viewer.get("records/deleted/").text
    assert "Page 29" in listed and "Page 28" not in listed and restore not in listed
    assert restore in operator.get("records/deleted/").text

    after = operator.post(restore, follow=True).text

    assert "Restored “Page 29”" in after and "Nothing is deleted" in after
    assert ">Page 29" in viewer.get("records/?q=29").text
