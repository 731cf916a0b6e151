from playwright.sync_api import expect

from tests.browser.steps import choose_integration, field, press, start_a_data_set


def test_a_token_from_a_file_and_fields_that_come_and_go(page, tidegate, upstream):
    upstream.routes["/tables"] = [{"id": 1}]
    start_a_data_set(page, tidegate)
    choose_integration(page, "Document source", "JSON API")
    field(page, "Address of the list").fill(f"{upstream.url}/tables")
    expect(field(page, "Token or key")).to_be_hidden()
    field(page, "Authentication").select_option("bearer")
    expect(field(page, "Password")).to_be_hidden()
    page.get_by_text("Use a reference to a file or variable for Token or key").click()
    page.get_by_role("textbox", name="Reference").fill("file:tables")
    press(page, "Test connection")
    expect(page.locator("#form-outcome")).to_contain_text("file:tables cannot be read")

    field(page, "Authentication").select_option("none")
    expect(field(page, "Token or key")).to_be_visible()  # It still holds the reference.
    field(page, "Authentication").select_option("bearer")
    (tidegate.data_dir / "secrets").mkdir()
    (tidegate.data_dir / "secrets/tables").write_text("from-a-file\n")
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("is saved")
    assert upstream.seen[0].headers["authorization"] == "Bearer from-a-file"
