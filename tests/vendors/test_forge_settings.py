"""Settings and origins. Nothing here is sent, and no name is looked up."""

import httpx
import pytest
from pydantic import ValidationError

from integrations.sdk import IntegrationError
from integrations.sdk.base import guard_for
from integrations.sdk.settings import plain_values
from integrations.vendors.forges import GiteaSource, GiteaTracker, GitHubSource, GitHubTracker

GITEA = {"url": "https://git.example.test/code", "repository": "team/handbook", "token": "t0ken"}


def checked(integration, **settings):
    return integration.CONFIGURATION_ARGS.model_validate(settings)


@pytest.mark.parametrize(
    "given",
    [
        " team/handbook ",
        "/team/handbook/",
        "team/handbook.git",
        "https://git.example.test/code/team/handbook",
        "https://GIT.example.test/code/team/handbook.git",
        "https://git.example.test/code/team/handbook/issues/12?tab=1#top",
        "git@git.example.test:team/handbook.git",
        "ssh://git@git.example.test:2222/team/handbook.git",
    ],
)
def test_a_repository_is_named_or_pasted(given):
    assert checked(GiteaTracker, **GITEA | {"repository": given}).repository == "team/handbook"


@pytest.mark.parametrize(
    "given", ["handbook", "a/b/c", "../user", "team/..", "team/a?b", "team/a%2Fb", "a/b is:pr"]
)
def test_a_repository_is_two_plain_path_segments(given):
    with pytest.raises(ValidationError, match="as owner/name"):
        checked(GiteaTracker, **GITEA | {"repository": given})


def test_an_enterprise_repository_is_not_taken_for_one_on_the_default_server():
    with pytest.raises(ValidationError, match="Correct the server address"):
        checked(GitHubTracker, repository="https://code.example.test/team/handbook", token="t")


@pytest.mark.parametrize(
    ("integration", "change", "message"),
    [
        (GiteaTracker, {"token": None}, "Give an access token"),
        (GiteaTracker, {"client_id": "app"}, "not both"),
        (GiteaTracker, {"token": "two\nlines"}, "one word"),
        (GiteaTracker, {"url": "ssh://git.example.test"}, "Start the address with"),
        (GiteaSource, {"files": False, "issues": False}, "files, issues or both"),
        (GiteaSource, {"branch": ".."}, "name of a branch"),
    ],
)
def test_settings_that_cannot_work_are_refused(integration, change, message):
    with pytest.raises(ValidationError, match=message):
        checked(integration, **GITEA | change)


def test_only_a_client_id_makes_oauth_necessary():
    anonymous = GITEA | {"token": ""}
    assert not GiteaTracker.oauth_is_required(checked(GiteaTracker, **GITEA))
    assert not GiteaSource.oauth_is_required(checked(GiteaSource, **anonymous))
    assert GiteaSource.oauth_is_required(checked(GiteaSource, **anonymous, client_id="app"))


@pytest.mark.parametrize("integration", [GitHubTracker, GitHubSource])
@pytest.mark.parametrize(
    ("site", "api"),
    [
        ({}, "https://api.github.com"),
        ({"url": "http://www.GitHub.com/"}, "https://api.github.com"),
        ({"url": "https://api.github.com"}, "https://api.github.com"),
        ({"url": "https://team.ghe.com"}, "https://api.team.ghe.com"),
        ({"url": "https://code.example.test/"}, "https://code.example.test/api/v3"),
        ({"url": "https://code.example.test/api/v3/"}, "https://code.example.test/api/v3"),
    ],
)
def test_a_github_token_may_go_only_to_its_own_server(integration, site, api):
    settings = checked(integration, **site, repository="team/handbook", token="t0ken")
    guard = guard_for(integration, plain_values(settings))

    def allows(url):
        try:
            guard.check_request(httpx.Request("GET", url, headers={"Authorization": "Bearer x"}))
        except IntegrationError:
            return False
        return True

    assert integration.API.root_of(settings.url) == api
    assert allows(f"{api}/user")
    assert allows("https://api.github.com/user") == (api == "https://api.github.com")
