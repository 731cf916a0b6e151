"""What the content policy could break. The `page` fixture fails on any complaint of Chromium's."""

from playwright.sync_api import expect

from tests.browser.steps import choose_integration, field, press, start_a_data_set
from tests.servers.scripted import Reply


def test_the_api_browser_works(page, tidegate):
    page.goto(f"{tidegate.url}/api/v1/docs/")
    press(page, "Authorize")
    page.locator(".modal-ux input").fill(tidegate.admin_key())
    page.locator(".modal-ux button[type=submit]").click()
    page.locator(".modal-ux .close-modal").click()
    page.locator('[data-path="/api/v1/integration-types/"]').click()
    press(page, "Try it out")
    press(page, "Execute")
    expect(page.locator(".live-responses-table")).to_contain_text("Issue tracker")


def test_connect_reaches_the_provider_without_htmx(page, tidegate, upstream):
    markup = b'<link rel="icon" href="data:,"><h1>Provider</h1>'
    upstream.routes["/login/oauth/authorize"] = Reply(markup, 200, {"Content-Type": "text/html"})
    start_a_data_set(page, tidegate)
    choose_integration(page, "Issue tracker", "Gitea or Forgejo")
    page.route("**/htmx*.js", lambda route: route.fulfill(body="", content_type="text/javascript"))
    page.reload()
    assert page.evaluate("window.htmx") is None
    field(page, "Server address").fill(upstream.url)
    field(page, "Repository").fill("harbour/lamps")
    field(page, "Client ID").fill("client")
    field(page, "Client secret").fill("throwaway-client-secret")
    press(page, "Connect")

    expect(page.get_by_role("heading", name="Provider")).to_be_visible()
    assert "&state=" in page.url
