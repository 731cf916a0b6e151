"""Where the document and the API are, and how to sign in."""

import base64
import re
from typing import Any, Literal, Self
from urllib.parse import parse_qsl

from pydantic import Field, field_validator, model_validator

from integrations.sdk import RequiredFieldsModel, bearer_header, check_headers

from .document import Document, Unusable
from .servers import SET_BASE_URL, server_of
from .styles import escaped

Auth = Literal["none", "header", "query", "bearer", "basic", "oauth_code", "oauth_client"]

_NEEDS: dict[Auth, tuple[str, ...]] = {
    "none": (),
    "header": ("key_name", "api_key"),
    "query": ("key_name", "api_key"),
    "bearer": ("token",),
    "basic": ("username",),
    "oauth_code": ("client_id", "authorize_url", "token_url"),
    "oauth_client": ("client_id", "client_secret", "token_url"),
}
_FOR_KEYS: dict[str, Any] = {"shown_when": {"auth": ["header", "query"]}}
_FOR_BASIC: dict[str, Any] = {"shown_when": {"auth": ["basic"]}}
_FOR_OAUTH: dict[str, Any] = {"shown_when": {"auth": ["oauth_code", "oauth_client"]}}
_CREDENTIAL_NAME = re.compile(
    r"(?i)(.*(token|key|secret|passw(or)?d|signature|credentials?|authorization|jwt)"
    r"|(.*[-_.])?(auth|sig|pass|pwd)|code|session(_?id)?)"
)


class OpenApiSettings(RequiredFieldsModel):
    spec_url: str | None = Field(
        None,
        title="Document address",
        description="Of the JSON or YAML file, such as https://example.com/openapi.json.",
    )
    document: str = Field(
        "",
        description="Instead of an address: choose the file, or paste it.",
        json_schema_extra={"multiline": True, "upload": True},
    )
    base_url: str | None = Field(
        None,
        title="API address",
        description="Replaces the document's server, path and all: https://example.com/api/v1.",
    )
    tags: list[str] = Field(
        default_factory=list, description="Offer only operations that have one of these tags."
    )
    search: str = Field(
        "", description="Offer only operations with all these words in their id, path or summary."
    )
    auth: Auth = Field(
        "none",
        title="Authentication",
        description="header and query send an API key. oauth_code asks a person to connect, "
        "and oauth_client uses client credentials.",
    )
    key_name: str = Field(
        "",
        description="Of the header or query parameter, such as X-API-Key.",
        json_schema_extra=_FOR_KEYS,
    )
    api_key: str = Field(
        "",
        title="API key",
        description="With its prefix, if it needs one.",
        json_schema_extra=_FOR_KEYS,
    )
    token: str = Field(
        "", title="Bearer token", json_schema_extra={"shown_when": {"auth": ["bearer"]}}
    )
    username: str = Field(
        "", title="User name", description="For basic.", json_schema_extra=_FOR_BASIC
    )
    password: str = Field("", description="For basic.", json_schema_extra=_FOR_BASIC)
    client_id: str = Field(
        "", title="Client ID", description="For OAuth.", json_schema_extra=_FOR_OAUTH
    )
    client_secret: str = Field(
        "", description="For OAuth. A public client has none.", json_schema_extra=_FOR_OAUTH
    )
    authorize_url: str | None = Field(
        None,
        title="Authorization address",
        description="For oauth_code.",
        json_schema_extra={"shown_when": {"auth": ["oauth_code"]}},
    )
    token_url: str | None = Field(
        None, title="Token address", description="For OAuth.", json_schema_extra=_FOR_OAUTH
    )
    scopes: str = Field(
        "", description="For OAuth, separated by spaces.", json_schema_extra=_FOR_OAUTH
    )
    client_auth: Literal["basic", "post"] = Field(
        "basic",
        title="Client authentication",
        description="Whether the token address takes the client secret in a header or the form.",
        json_schema_extra=_FOR_OAUTH,
    )
    test_operation: str = Field(
        "", description="The id of a GET that needs no arguments, to test the credentials with."
    )

    access_token: str = ""
    refresh_token: str = ""
    issued_at: float | None = None
    expires_at: float | None = None

    @field_validator("spec_url", "base_url", "authorize_url", "token_url")
    @classmethod
    def _is_a_web_address(cls, url: str | None) -> str | None:
        if url and not (url.startswith(("http://", "https://")) and url.isprintable()):
            raise ValueError("Give one line that starts with https:// or http://.")
        _refuse_credentials_in(url)
        return url

    @field_validator("base_url")
    @classmethod
    def _can_take_a_path(cls, url: str | None) -> str | None:
        if url and ("?" in url or "#" in url):
            raise ValueError("Give the address without a ? or # part.")
        return url

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if missing := [name for name in _NEEDS[self.auth] if not getattr(self, name)]:
            raise ValueError(f"Authentication by {self.auth} needs {' and '.join(missing)}.")
        if self.auth == "query":
            _refuse_credentials_in(self.spec_url, self.key_name)
        if self.auth == "none" and (self.api_key or self.token or self.password):
            raise ValueError("Choose an authentication (auth), or clear the credentials.")
        check_headers(self.auth_headers)
        return self

    @model_validator(mode="after")
    def _has_one_document(self) -> Self:
        if bool(self.spec_url) == bool(self.document):
            raise ValueError("Give either the document's address (spec_url) or the document.")
        if self.document and not self.base_url:
            try:
                server = server_of(Document(self.document), "")
            except Unusable as error:
                raise ValueError(error.message) from None
            if self.auth != "none":
                raise ValueError(f"{SET_BASE_URL} if the credentials may go to {server}.")
            # As a setting, the host checks the address and shows it beside each approval.
            self.base_url = server
        return self

    @property
    def uses_oauth(self) -> bool:
        return self.auth in ("oauth_code", "oauth_client")

    @property
    def key_place(self) -> tuple[str, str] | None:
        return (self.auth, self.key_name) if self.auth in ("header", "query") else None

    @property
    def auth_headers(self) -> dict[str, str]:
        if self.auth == "header":
            return {self.key_name: self.api_key.strip()}
        if self.auth == "bearer":
            return bearer_header(self.token)
        if self.auth == "basic":
            pair = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
            return {"Authorization": f"Basic {pair}"}
        return {}

    @property
    def auth_query(self) -> list[str]:
        return [f"{escaped(self.key_name)}={escaped(self.api_key)}"] if self.auth == "query" else []


def _refuse_credentials_in(url: str | None, key_name: str | None = None) -> None:
    """An address is shown to whoever can see the connection."""
    for name, _ in parse_qsl((url or "").partition("?")[2]):
        if name == key_name or _CREDENTIAL_NAME.fullmatch(name):
            raise ValueError(
                f"Take {name} out of the address, which is not kept secret. Set auth to query, "
                f"key_name to {name} and api_key to its value, or upload the document."
            )
