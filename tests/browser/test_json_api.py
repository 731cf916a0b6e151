"""From an empty installation to a previewed, scheduled, cancelled and restored source."""

import threading

from playwright.sync_api import expect

from tests.browser.steps import choose_integration, field, follow, press, start_a_data_set


def test_a_source_from_preview_to_restore(page, tidegate, upstream):
    items = [{"id": n, "subject": f"Tide table {n}", "text": "High water " * 40} for n in range(8)]
    upstream.routes["/tables"] = {"data": items}
    start_a_data_set(page, tidegate)
    press(page, "Try it on the manual")
    expect(page.locator(".connection .progress .badge")).to_have_text("Succeeded")

    choose_integration(page, "Document source", "JSON API")
    field(page, "Address of the list").fill(f"{upstream.url}/tables")
    press(page, "Preview")
    expect(page.locator("#form-outcome")).to_contain_text("It has: data.")
    field(page, "Path to the items").fill("data")
    field(page, "Path to its title").fill("subject")
    press(page, "Preview")
    expect(page.locator("#form-outcome li")).to_have_count(5)
    field(page, "Connection name").fill("Tables")
    press(page, "Save")
    card = page.get_by_role("listitem", name="Tables")
    expect(card).to_contain_text("8 added")

    follow(card, "Change")
    field(page, "How often").fill("0 6 * * 1-5")
    field(page, "Time zone").fill("Asia/Tokyo")
    press(page, "Save schedule")
    expect(card).to_contain_text("06:00 JST")

    released = threading.Event()
    upstream.routes["/tables"] = lambda seen: released.wait(60) and {"data": items[2:]}
    press(card, "Sync")
    expect(card).to_contain_text("Running")
    press(card, "Cancel run")
    expect(card).to_contain_text("Cancelled")
    released.set()

    card.get_by_text("More", exact=True).click()
    press(card, "Dry run")
    expect(page.locator("#run .badge")).to_have_text("Succeeded")
    follow(page, "Connections")
    expect(card).to_contain_text("Would be: 0 added, 0 changed, 2 deleted")

    card.get_by_text("More", exact=True).click()
    press(card, "Full sync")
    expect(card).not_to_contain_text("Would be")
    follow(card, "Succeeded")
    press(page, "Restore")
    expect(page.get_by_role("status")).to_contain_text("2 records are restored.")
