"""What the trackers and the sources have in common: signing in, and the connection test."""

from typing import Any, ClassVar

from integrations.sdk import BaseOAuthIntegration, IntegrationError

from .api import Api
from .replies import Repository, Thread
from .settings import ForgeSettings


class ForgeIntegration(BaseOAuthIntegration):
    API: ClassVar[type[Api]]
    # Not the repository, so that choosing another one keeps the tokens.
    OAUTH_FIELD = "url"
    OAUTH_AUTHORIZE_URL = "{target}/login/oauth/authorize"
    OAUTH_TOKEN_URL = "{target}/login/oauth/access_token"
    OAUTH_TOKEN_AUTH = "post"

    def __init__(self) -> None:
        self.api = self.API(self.http, self.CONFIGURATION_ARGS)

    @classmethod
    def oauth_is_required(cls, config: Any) -> bool:
        return bool(config.client_id)

    def instance_name(self) -> str:
        return self.api.name

    def verify(self) -> str:
        settings: ForgeSettings = self.CONFIGURATION_ARGS
        product, (repository, _) = self.api.product(), self.api.repository()
        self._check(repository)
        if not (settings.token or settings.client_id):
            account = "not signed in"
        else:
            account = f"signed in as {login}" if (login := self.api.account()) else "signed in"
        archived = " (archived)" if repository.archived else ""
        return f"{repository.full_name}{archived} on {product}, {account}"

    def _check(self, repository: Repository) -> None:
        """Raise unless the connection can do its work on this repository."""
        self._require_issues(repository)
        # A token can be allowed to see a repository but not its issues.
        next(self.api.pages(Thread, "/issues", self.api.NEWEST_ISSUES))

    def _require_issues(self, repository: Repository) -> None:
        if not repository.keeps_issues:
            raise IntegrationError(
                "config", f"{self.api.name} has issues turned off. Turn them on in its settings."
            )
