"""The integration under test. Each request names its process, so that a kill can be aimed."""

import os

from integrations.sdk import (
    BaseOAuthIntegration,
    Checkpoint,
    Deleted,
    DocumentSource,
    OAuthSettings,
    Record,
    tool,
)


class AccountSettings(OAuthSettings):
    base_url: str


class Account(BaseOAuthIntegration, DocumentSource):
    TYPE = "account"
    NAME = "Account"
    CONFIGURATION_ARGS = AccountSettings
    OAUTH_FIELD = "base_url"
    OAUTH_AUTHORIZE_URL = "{target}/authorize"
    OAUTH_TOKEN_URL = f"{{target}}/token?pid={os.getpid()}"

    def fetch(self):
        after = self.cursor or 0
        while page := self._send("GET", "changes", after=after)["changes"]:
            for change in page:
                id, text = change["id"], change["text"]
                yield Record(id, text=text) if text else Deleted(id)
            after = page[-1]["number"]
            yield Checkpoint(after)

    @tool(writes=False)
    def ping(self) -> dict:
        """Use the access token."""
        return self._send("GET", "ping")

    @tool(writes=True)
    def pay(self, reference: str) -> dict:
        """Add a line to the ledger, each time it is called."""
        return self._send("POST", "pay", reference=reference)

    def _send(self, method, path, **query):
        url = f"{self.CONFIGURATION_ARGS.base_url}/{path}"
        return self.http.request(method, url, params=query | {"pid": os.getpid()}).json()
