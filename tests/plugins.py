"""Integrations that let a test decide what the other system does."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, SecretStr

from integrations.sdk import (
    BaseIntegration,
    BaseOAuthIntegration,
    BaseToolProvidingIntegration,
    DocumentSource,
    OAuthSettings,
    RequiredFieldsModel,
    ToolResult,
    Undoable,
    tool,
    undoes,
)

TOKEN = "c4nary/s3cret+t0ken &more"


class Proxy(BaseModel):
    user: str = ""
    password: str = ""


class RemoteConfig(RequiredFieldsModel):
    base_url: str
    api_token: SecretStr | None = None
    note: str = ""
    headers: dict[str, str] = {}
    proxy: Proxy | None = None
    refresh_token: str = Field("", json_schema_extra={"hidden": True})


class Lookup(BaseIntegration):
    INTEGRATION_TYPE_NAME = "Lookup"

    @abstractmethod
    @tool(writes=False)
    def read(
        self,
        path: str = "data",
        order: Literal["new", "old"] = "new",
        limit: Annotated[int, Field(le=10)] = 5,
    ) -> Any:
        """Read a path. Returns its JSON."""

    @abstractmethod
    @tool(writes=True)
    def write(self, value: Any = None) -> Any:
        """Store a value. Returns the reply."""


class Remote(Lookup):
    TYPE = "remote"
    NAME = "Remote"
    CONFIGURATION_ARGS = RemoteConfig

    @property
    def options(self):
        config = self.CONFIGURATION_ARGS
        token = config.api_token.get_secret_value() if config.api_token else ""
        return {"params": {"token": token}, "headers": config.headers}

    def verify(self):
        return self.http.get("/status", **self.options).json()["version"]

    def read(self, path="data", order="new", limit=5):
        return self.http.get(path, **self.options).json()

    def write(self, value=None):
        return self.http.post("/write", json={"value": value}, **self.options).json()


class AsyncRemote(Remote):
    TYPE = "async_remote"

    async def verify(self):
        return (await self.async_http.get("/status", **self.options)).json()["version"]

    async def read(self, path="data", order="new", limit=5):
        return (await self.async_http.get(path, **self.options)).json()


class UndoableRemote(Remote):
    TYPE = "undoable_remote"

    def write(self, value=None):
        return Undoable(super().write(value), {"written": value})

    @undoes("write")
    def unwrite(self, token):
        self.http.post("/undo", json=token)


class GuardedConfig(OAuthSettings):
    base_url: str
    note: str = ""


class Guarded(BaseOAuthIntegration):
    """A standard provider: only endpoints and scopes."""

    TYPE = "guarded"
    NAME = "Guarded"
    CONFIGURATION_ARGS = GuardedConfig
    OAUTH_FIELD = "base_url"
    OAUTH_AUTHORIZE_URL = "{target}/auth"
    OAUTH_TOKEN_URL = "{target}/token"
    OAUTH_REVOKE_URL = "{target}/token/revocation"
    OAUTH_SCOPES = ("openid", "offline_access")
    OAUTH_EXTRA_PARAMS = {"prompt": "consent"}

    def verify(self):
        return str(self.me())

    @tool(writes=False)
    def me(self):
        return self.http.get("/me").json()

    @tool(writes=False)
    async def async_me(self):
        return (await self.async_http.get("/me")).json()


def scripted_provider(**members):
    """A provider whose `tools` is a list, or an async function that gives one."""

    class Provider(BaseToolProvidingIntegration):
        TYPE = "provider"
        NAME = "Provider"
        tools = ()
        listings = []
        called = []

        async def get_tools(self):
            self.listings.append(self)
            return await self.tools() if callable(self.tools) else self.tools

        async def call_tool(self, name, arguments):
            self.called.append((name, arguments))
            return ToolResult(**arguments.get("reply", {"content": f"{name} ran"}))

    return type("Provider", (Provider,), {"TYPE": "provider", **members})


def scripted_source():
    """A source whose `listing` is a list of items, or a function of the instance."""

    class SourceConfig(RequiredFieldsModel):
        api_token: str = ""

    class Scripted(DocumentSource):
        TYPE = "scripted"
        NAME = "Scripted"
        CONFIGURATION_ARGS = SourceConfig
        listing = ()

        def fetch(self):
            return self.listing() if callable(self.listing) else self.listing

    return Scripted
