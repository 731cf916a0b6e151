import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers.processes import require

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

expect.set_options(timeout=60_000)


@pytest.fixture
def page(tidegate):
    """Closed before `tidegate` stops. Whatever the content policy refuses fails the test.

    Not shared between tests: Playwright runs an event loop, under which Django refuses the ORM.
    """
    chromium = require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        context.set_default_timeout(60_000)
        page, complaints = context.new_page(), []
        page.on("console", lambda message: complaints.extend(_complaint(message, tidegate)))
        page.on("pageerror", lambda error: complaints.append(error.message))
        yield page
        page.unroute_all(behavior="ignoreErrors")
        browser.close()
    assert complaints == []


def _complaint(message, tidegate):
    url = message.location["url"]
    # Gitea's own scripts warn when the machine is slow.
    is_foreign = url.startswith("http://127.0.0.1:") and not url.startswith(tidegate.url)
    is_problem = message.type in ("warning", "error") and not is_foreign
    return [f"{message.text} at {url}"] if is_problem else []
