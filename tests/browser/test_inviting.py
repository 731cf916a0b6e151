from playwright.sync_api import expect

from tests.browser.steps import field, follow, press, start_a_data_set

PASSWORD = "throwaway-teammate-pw"


def test_a_teammate_is_invited_and_joins(page, tidegate):
    start_a_data_set(page, tidegate)
    follow(page, "Members")
    follow(page, "Invite a person")
    field(page, "Who is it for?").fill("A teammate")
    field(page, "Role").select_option("Operator")
    press(page, "Create link")
    page.wait_for_load_state()
    press(page, "Copy invitation link")
    expect(page.get_by_text("Copied")).to_be_visible()
    link = page.evaluate("navigator.clipboard.readText()")

    page.reload()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)
    expect(page.get_by_text(link)).to_have_count(0)

    page.goto(link)
    press(page, "Sign out and use another account")
    field(page, "User name").fill("teammate")
    field(page, "Password").fill(PASSWORD)
    field(page, "Password again").fill(PASSWORD)
    press(page, "Create account")
    follow(page, "Members")
    expect(page.get_by_role("listitem").filter(has_text="teammate")).to_contain_text("Operator")
    expect(page.get_by_role("link", name="Invite a person")).to_have_count(0)
