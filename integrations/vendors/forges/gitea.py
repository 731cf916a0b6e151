"""What is particular to Gitea and its fork Forgejo."""

from pydantic import BaseModel

from .api import Api
from .replies import Thread
from .settings import SourceSettings, TrackerSettings
from .source import ForgeSource
from .tracker import ForgeTracker

MOST_CANDIDATES = 200


class Version(BaseModel):
    version: str


class GiteaApi(Api):
    HEADERS = {"Accept": "application/json"}
    LARGEST_PAGE = {"limit": 50}
    NEWEST_ISSUES = {"type": "issues"}
    FILE_PAGES = "src/branch"

    @staticmethod
    def root_of(site: str) -> str:
        return f"{site}/api/v1"

    def product(self) -> str:
        reply = Version.model_validate(self.send("GET", f"{self.root}/version").json())
        # Forgejo adds the Gitea version that it is compatible with.
        version, is_forgejo, _ = reply.version.partition("+gitea-")
        return f"{'Forgejo' if is_forgejo else 'Gitea'} {version}"

    def search(self, words: list[str], state: str, limit: int) -> list[Thread]:
        found = self.newest_issues(limit, q=" ".join(words), state=state)
        if len(words) > 1 and len(found) < limit:
            # Gitea's own index takes several words as one phrase.
            numbers = {issue.number for issue in found}
            found += (
                issue
                for issue in self.newest_issues(MOST_CANDIDATES, q=max(words, key=len), state=state)
                if issue.number not in numbers and _holds_all(issue, words)
            )
        return found[:limit]


def _holds_all(issue: Thread, words: list[str]) -> bool:
    text = f"{issue.title} {issue.body}".casefold()
    return all(word.casefold() in text for word in words)


def _credential_steps(scopes: str) -> tuple[str, ...]:
    return (
        "In Gitea, open your Settings, then Applications. Use either a token or OAuth.",
        f"For a token: under Generate New Token, choose {scopes}. Enter it as the access token, "
        "and press Save.",
        "For OAuth: under Create a new OAuth2 Application, give the redirect URI "
        "`{callback_url}`. Enter its client ID and secret, and press Connect. Give each "
        "connection an application of its own.",
    )


class GiteaTracker(ForgeTracker):
    """Let agents search, open, comment on and close the issues of a Gitea or Forgejo repository."""

    TYPE = "gitea"
    NAME = "Gitea or Forgejo"
    API = GiteaApi
    CONFIGURATION_ARGS = TrackerSettings
    OAUTH_SCOPES = ("write:issue", "read:repository", "read:user")
    SETUP_STEPS = (
        "Enter the server's address and the repository.",
        *_credential_steps("Read and Write for `issue`, and Read for `repository` and `user`"),
    )


class GiteaSource(ForgeSource):
    """Sync the files and issues of a Gitea or Forgejo repository."""

    TYPE = "gitea_source"
    NAME = "Gitea or Forgejo"
    API = GiteaApi
    CONFIGURATION_ARGS = SourceSettings
    OAUTH_SCOPES = ("read:issue", "read:repository", "read:user")
    SETUP_STEPS = (
        "Enter the server's address and the repository. If it is public, just press Save.",
        *_credential_steps("Read for `issue`, `repository` and `user`"),
    )
