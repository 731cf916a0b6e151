import pytest
from playwright.sync_api import expect

from tests.browser.steps import field, follow, start_a_data_set
from tests.servers.tidegate import running_tidegate


@pytest.fixture
def tidegate(tmp_path):
    with running_tidegate(tmp_path, "--web-only") as server:
        yield server


def test_every_icon_is_drawn_and_the_list_narrows_while_typing(page, tidegate):
    start_a_data_set(page, tidegate)
    page.wait_for_url("**/handbook/**")
    page.goto(f"{tidegate.url}/data-sets/handbook/connections/add/")
    tiles = page.locator(".tiles li")
    decode = "icons => Promise.all(icons.map(icon => icon.decode()))"
    assert len(page.locator("img.icon").evaluate_all(decode)) == tiles.count() > 2

    field(page, "Search integrations").press_sequentially("wiki")
    expect(tiles).to_have_count(2)
    field(page, "Type").select_option("Document publisher")
    expect(page.locator("#count")).to_have_text("1 integration")
    follow(page, "MediaWiki")

    expect(page.get_by_role("complementary")).to_contain_text("Edit existing pages")
