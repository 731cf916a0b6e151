"""What is particular to GitHub, in the cloud and as Enterprise Server."""

from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, BaseModel, Field

from .api import Api
from .base import ForgeIntegration
from .replies import Thread
from .settings import SourceSettings, TrackerSettings
from .source import ForgeSource
from .tracker import ForgeTracker

CLOUD = "https://github.com"


def _site(url: str) -> str:
    host = urlsplit(url).netloc.lower()
    return CLOUD if host in ("github.com", "www.github.com", "api.github.com") else url


Site = Annotated[
    str,
    AfterValidator(_site),
    Field(title="Server address", description="Change it only for GitHub Enterprise."),
]


class GitHubTrackerSettings(TrackerSettings):
    url: Site = CLOUD


class GitHubSourceSettings(SourceSettings):
    url: Site = CLOUD


class Matches(BaseModel):
    items: list[Thread]


class GitHubApi(Api):
    HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    LARGEST_PAGE = {"per_page": 100}
    NEWEST_ISSUES = {"sort": "created", "direction": "desc"}
    FILE_PAGES = "blob"

    @staticmethod
    def root_of(site: str) -> str:
        host = urlsplit(site).netloc
        is_cloud = site == CLOUD or host.endswith(".ghe.com")
        return f"https://api.{host}" if is_cloud else f"{site}/api/v3"

    def product(self) -> str:
        return "GitHub Enterprise Server" if self.root.endswith("/api/v3") else "GitHub"

    def search(self, words: list[str], state: str, limit: int) -> list[Thread]:
        terms = [f"repo:{self.name}", "is:issue", *([] if state == "all" else [f"state:{state}"])]
        # In quotes, OR and NOT are words like any other.
        terms += (f'"{word}"' for word in words)
        query = {"q": " ".join(terms), "per_page": limit}
        found = Matches.model_validate(self.send("GET", f"{self.root}/search/issues", query).json())
        # This search spans the whole server, so its answer is checked too.
        return [
            issue
            for issue in found.items
            if issue.html_url.lower().endswith(f"/{self.name}/issues/{issue.number}".lower())
        ]


class GitHub(ForgeIntegration):
    NAME = "GitHub"
    API = GitHubApi
    # No narrower scope reaches private repositories. A GitHub App has permissions instead.
    OAUTH_SCOPES = ("repo",)

    @classmethod
    def extra_origins(cls, values: Mapping[str, Any]) -> tuple[str, ...]:
        root = GitHubApi.root_of(values["url"])
        return () if root.startswith(f"{values['url']}/") else (root,)

    @classmethod
    def oauth_revoke(cls, config: Any) -> bool:
        if not (config.access_token and config.client_secret):
            return False
        application = quote(config.client_id, safe="")
        return (
            cls.oauth_http()
            .request(
                "DELETE",
                f"{GitHubApi.root_of(config.url)}/applications/{application}/token",
                json={"access_token": config.access_token},
                headers=GitHubApi.HEADERS,
                auth=(config.client_id, config.client_secret),
                follow_redirects=False,
            )
            .is_success
        )


def _credential_steps(permissions: str) -> tuple[str, ...]:
    return (
        "In GitHub, open your Settings, then Developer settings. Use either a token or OAuth.",
        "For a token: under Personal access tokens, generate a fine-grained one for this "
        f"repository, with {permissions}. Enter it as the access token, and press Save.",
        "For OAuth: register a GitHub App with the same permissions and the callback URL "
        "`{callback_url}`, and install it on the repository. Enter its client ID and secret, and "
        "press Connect.",
    )


class GitHubTracker(GitHub, ForgeTracker):
    """Let agents search, open, comment on and close the issues of a GitHub repository."""

    TYPE = "github"
    CONFIGURATION_ARGS = GitHubTrackerSettings
    SETUP_STEPS = (
        "Enter the repository. Change the server address only for GitHub Enterprise.",
        *_credential_steps("read and write access to `Issues`"),
    )


class GitHubSource(GitHub, ForgeSource):
    """Sync the files and issues of a GitHub repository."""

    TYPE = "github_source"
    CONFIGURATION_ARGS = GitHubSourceSettings
    SETUP_STEPS = (
        "Enter the repository. If it is public and small, just press Save. Without an account, "
        "GitHub allows few requests an hour.",
        *_credential_steps("read access to `Contents` and `Issues`"),
    )
