"""The steps quote other systems' pages, so a real server has to show the same words."""

import httpx

from integrations.registry import registry
from tests.servers.gitea import _hidden


def test_giteas_page_has_the_words_of_its_steps(gitea):
    with httpx.Client(base_url=gitea.url, trust_env=False, timeout=60) as browser:
        login = {"user_name": gitea.username, "password": gitea.password}
        browser.post("/user/login", data=_hidden(browser.get("/user/login")) | login)
        page = browser.get("/user/settings/applications").text
    steps = " ".join(registry().integrations["gitea"].setup_steps(""))

    quoted = ("Applications", "Generate New Token", "Create a new OAuth2 Application")
    for words in (*quoted, "Read and Write", "issue", "repository"):
        assert words in steps and words in page, words
