"""Where the server is, and how to sign in to it."""

import re
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from integrations.sdk import RequiredFieldsModel, check_headers

# These say where credentials go, so nobody may type them in.
_DISCOVERED: dict[str, Any] = {"hidden": True, "readOnly": True}
_PROTOCOL_HEADER = re.compile(
    r"(?i)host|connection|transfer-encoding|last-event-id|accept(-encoding)?|(content|mcp)-.*"
)


class McpSettings(RequiredFieldsModel):
    url: str = Field(
        title="Server address",
        description="The whole address of its MCP endpoint, such as https://example.com/mcp.",
    )
    name: str = Field("", title="Server name", description="Default: the address's host.")
    headers: dict[str, str] = Field(
        default_factory=dict,
        description="For a server that takes a fixed key, such as Authorization: Bearer KEY.",
    )
    client_id: str = Field(
        "",
        title="Client ID",
        description="For OAuth, and only if the server does not let Tidegate register itself.",
    )
    client_secret: str = Field("", description="A public client has none.")
    scopes: str = Field(
        "", description="Separated by spaces. Leave empty to ask for what the server suggests."
    )
    omit_resource: bool = Field(
        False,
        title="Leave out the resource parameter",
        description="For an authorization server that refuses it.",
    )
    always_register: bool = Field(
        False,
        title="Always register dynamically",
        description="For an authorization server that cannot reach this Tidegate to read its "
        "client ID metadata document.",
    )

    access_token: str = ""
    refresh_token: str = ""
    issued_at: float | None = None
    expires_at: float | None = None
    # From dynamic registration.
    registered_secret: str = ""
    # The library's record of a sign-in, as JSON: issuer, endpoints, client and scopes.
    oauth_state: str = Field("", json_schema_extra=_DISCOVERED)
    # The parameters of the server's last WWW-Authenticate header, for the next Connect.
    challenge: dict[str, str] = Field(default_factory=dict, json_schema_extra=_DISCOVERED)

    @field_validator("url")
    @classmethod
    def _is_a_web_address(cls, url: str) -> str:
        if not url.startswith(("http://", "https://")):
            raise ValueError("Start it with https:// or http://. Programs cannot be started.")
        if re.search(r"[#\s\x00-\x1f\x7f]", url):
            raise ValueError("Give the address without spaces or a # part.")
        return url

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, str]) -> dict[str, str]:
        check_headers({name: value.strip() for name, value in headers.items()})
        if name := next(filter(_PROTOCOL_HEADER.fullmatch, headers), None):
            raise ValueError(f"{name} is set by the protocol. Take it out.")
        return headers

    @model_validator(mode="after")
    def _secret_has_a_client(self) -> Self:
        if self.client_secret and not self.client_id:
            raise ValueError("A client secret needs its client ID.")
        return self

    @property
    def sent_headers(self) -> dict[str, str]:
        return {name.lower(): value.strip() for name, value in self.headers.items()}
