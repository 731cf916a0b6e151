"""Integrations that a person authorizes once, and whose tokens the host then keeps fresh."""

import asyncio
import base64
import hashlib
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Protocol

import httpx
from pydantic import Field

from .base import BaseIntegration, settings_model
from .bearer import Bearer
from .clients import Clients
from .settings import RequiredFieldsModel, plain_values
from .token_endpoint import GrantType, OAuthError, OAuthProvider, TokenAuth

Changes = Mapping[str, Any]

RENEW_EARLY_SECONDS = 60

# Set by the host while one of the class methods runs.
oauth_clients: ContextVar[Clients] = ContextVar("oauth_clients")


class OAuthSettings(RequiredFieldsModel):
    """Extend this for a standard provider. The host fills in the last four."""

    client_id: str = Field("", title="Client ID", description="For OAuth, from the application.")
    client_secret: str = Field("", description="For OAuth. A public client has none.")
    access_token: str = ""
    refresh_token: str = ""
    issued_at: float | None = None
    expires_at: float | None = None


@dataclass(repr=False)
class OAuthClient:
    """One attempt to connect: `client` when it starts, and `pending` when it ends."""

    settings: Any
    target: Any
    redirect_uri: str
    state: str
    code_verifier: str
    client_id: str
    client_secret: str
    # JSON data that `oauth_start` wants back in `oauth_exchange_code`.
    data: dict[str, Any] = field(default_factory=dict)
    # In `pending`: the whole address that the browser came back to.
    callback_url: str = ""
    # This installation's client ID metadata document, if it has an https address.
    metadata_url: str = ""

    @property
    def code_challenge(self) -> str:
        digest = hashlib.sha256(self.code_verifier.encode()).digest()
        return base64.urlsafe_b64encode(digest).decode().rstrip("=")


class TokenKeeper(Protocol):
    """The host's side of one connection."""

    def renew(self, stale: Any) -> Future[Any]:
        """Settings with newer tokens than these, already stored."""

    def refuse(self, stale: Any, reason: str) -> Future[None]:
        """Ask a person to connect again, unless there are newer tokens than these."""


class BaseOAuthIntegration(BaseIntegration):
    """For a standard provider, declare the endpoints and scopes. Otherwise override the methods."""

    CONFIGURATION_ARGS: Any = OAuthSettings
    # The setting that names what is being authorized, such as a server's address.
    OAUTH_FIELD: ClassVar[str] = ""
    OAUTH_REFRESH_FIELD: ClassVar[str] = "refresh_token"
    # "{target}" stands for the value of OAUTH_FIELD.
    OAUTH_AUTHORIZE_URL: ClassVar[str] = ""
    OAUTH_TOKEN_URL: ClassVar[str] = ""
    OAUTH_REVOKE_URL: ClassVar[str] = ""
    OAUTH_SCOPES: ClassVar[tuple[str, ...] | list[str]] = ()
    OAUTH_SCOPE_SEPARATOR: ClassVar[str] = " "
    OAUTH_GRANT: ClassVar[GrantType] = "authorization_code"
    OAUTH_TOKEN_AUTH: ClassVar[TokenAuth] = "basic"
    OAUTH_PKCE: ClassVar[bool] = True
    OAUTH_EXTRA_PARAMS: ClassVar[Mapping[str, str]] = {}

    _token_keeper: TokenKeeper | None = None
    _config_writer: Callable[[Changes], None] | None = None

    @classmethod
    def host_settings(cls) -> dict[str, bool]:
        named = {cls._access_field(): True, cls.OAUTH_REFRESH_FIELD: True}
        return {"issued_at": False, "expires_at": False} | named

    @classmethod
    def _access_field(cls) -> str:
        """`access_token` or, where there is none, the one other optional setting like it."""
        fields = settings_model(cls).model_fields
        others = [
            name
            for name, field in fields.items()
            if name.endswith("token")
            and name != cls.OAUTH_REFRESH_FIELD
            and not field.is_required()
        ]
        return others[0] if len(others) == 1 else "access_token"

    @property
    def _access_token(self) -> str:
        token = getattr(self.CONFIGURATION_ARGS, self._access_name, None) or ""
        return token if isinstance(token, str) else str(token.get_secret_value())

    @cached_property
    def _access_name(self) -> str:
        return self._access_field()

    @classmethod
    def oauth_provider(cls, config: Any) -> OAuthProvider:
        """Override this where the endpoints or options depend on the settings."""
        values = plain_values(config)
        target = str(values.get(cls.OAUTH_FIELD) or "").rstrip("/")
        scopes = cls.OAUTH_SCOPES
        return OAuthProvider(
            token_url=cls.OAUTH_TOKEN_URL.replace("{target}", target),
            authorize_url=cls.OAUTH_AUTHORIZE_URL.replace("{target}", target),
            revoke_url=cls.OAUTH_REVOKE_URL.replace("{target}", target),
            grant=cls.OAUTH_GRANT,
            scope=scopes if isinstance(scopes, str) else cls.OAUTH_SCOPE_SEPARATOR.join(scopes),
            token_auth=cls.OAUTH_TOKEN_AUTH,
            pkce=cls.OAUTH_PKCE,
            extra_params=cls.OAUTH_EXTRA_PARAMS,
            client_id=values.get("client_id") or "",
            client_secret=values.get("client_secret") or "",
        )

    @classmethod
    def oauth_is_required(cls, config: Any) -> bool:
        """Override this where a connection can work without OAuth, such as with a fixed token."""
        return True

    @classmethod
    def oauth_http(cls) -> httpx.Client:
        """Inside the methods below: a client that obeys the connection's address rule and CA."""
        return oauth_clients.get().http

    @classmethod
    def oauth_async_http(cls) -> httpx.AsyncClient:
        return oauth_clients.get().async_http

    @classmethod
    def oauth_async_transport(cls) -> httpx.AsyncBaseTransport:
        return oauth_clients.get().async_transport

    @classmethod
    def oauth_start(
        cls, target: Any, redirect_uri: str, client: OAuthClient
    ) -> str | Awaitable[str]:
        """Return the address that the person visits."""
        provider = cls.oauth_provider(client.settings)
        if not provider.client_id:
            raise OAuthError("Enter the client ID of an OAuth application first.")
        query = {
            "response_type": "code",
            "client_id": provider.client_id,
            "redirect_uri": redirect_uri,
            "state": client.state,
            **({"scope": provider.scope} if provider.scope else {}),
            **provider.extra_params,
        }
        if provider.pkce:
            query |= {"code_challenge": client.code_challenge, "code_challenge_method": "S256"}
        return str(httpx.URL(provider.authorize_url).copy_merge_params(query))

    @classmethod
    def oauth_exchange_code(cls, pending: OAuthClient, code: str) -> Changes | Awaitable[Changes]:
        """Return the settings to merge."""
        provider = cls.oauth_provider(pending.settings)
        return cls._tokens(
            provider,
            grant_type="authorization_code",
            code=code,
            redirect_uri=pending.redirect_uri,
            code_verifier=pending.code_verifier if provider.pkce else "",
        )

    @classmethod
    def oauth_refresh(cls, config: Any) -> Changes | Awaitable[Changes]:
        """Return the settings to merge. The host runs one at a time, across all processes."""
        provider = cls.oauth_provider(config)
        if provider.grant == "client_credentials":
            form = {"scope": provider.scope, **provider.extra_params}
            return cls._tokens(provider, grant_type=provider.grant, **form)
        if not (token := plain_values(config).get(cls.OAUTH_REFRESH_FIELD)):
            raise OAuthError("The access token has ended, and there is no refresh token.")
        return cls._tokens(provider, grant_type="refresh_token", refresh_token=token)

    @classmethod
    def oauth_revoke(cls, config: Any) -> bool | Awaitable[bool]:
        """Return whether the provider was told to end the tokens."""
        provider, values = cls.oauth_provider(config), plain_values(config)
        held = {"refresh_token": cls.OAUTH_REFRESH_FIELD, "access_token": cls._access_field()}
        kind = next((kind for kind, name in held.items() if values.get(name)), None)
        if provider.revoke_url and kind:
            provider.revoke(cls.oauth_http(), values[held[kind]], kind)
        return bool(provider.revoke_url and kind)

    @classmethod
    def _tokens(cls, provider: OAuthProvider, **form: str) -> Changes:
        tokens = provider.request_tokens(cls.oauth_http(), **form)
        tokens[cls._access_field()] = tokens.pop("access_token")
        if "refresh_token" in tokens:
            tokens[cls.OAUTH_REFRESH_FIELD] = tokens.pop("refresh_token")
        return {k: v for k, v in tokens.items() if k in cls.CONFIGURATION_ARGS.model_fields}

    @cached_property
    def http(self) -> httpx.Client:
        """Sends the access token, and renews it before it ends or once after a 401."""
        self._host_clients.http.auth = Bearer(self)
        return self._host_clients.http

    @cached_property
    def async_http(self) -> httpx.AsyncClient:
        self._host_clients.async_http.auth = Bearer(self)
        return self._host_clients.async_http

    def oauth_token(self, rejected: str | None = None) -> str:
        """For a client of your own: a fresh access token, or "" if the connection uses none."""
        renewal = self._renewal(rejected)
        if renewal:
            renewal.exception()
        return self._token_after(renewal, rejected)

    async def async_oauth_token(self, rejected: str | None = None) -> str:
        renewal = self._renewal(rejected)
        if renewal:
            # Waited for, not awaited: cancelling this caller must not cancel it for the others.
            await asyncio.wait([waited := asyncio.wrap_future(renewal)])
            waited.exception()
        return self._token_after(renewal, rejected)

    def oauth_ask_to_connect(self, reason: str) -> OAuthError:
        """Show Connect on the connection's page. Returns the error to raise."""
        if self._token_keeper:
            self._token_keeper.refuse(self.CONFIGURATION_ARGS, reason).result()
        return OAuthError(f"{reason} An admin must press Connect on this connection.")

    def set_config_writer(self, writer: Callable[[Changes], None]) -> None:
        """The host calls this. `writer(changes)` returns once they are stored."""
        self._config_writer = writer

    def write_config(self, changes: Changes) -> None:
        """Store settings that this instance has renewed by its own means."""
        if self._config_writer:
            self._config_writer(changes)
        config = self.CONFIGURATION_ARGS
        self.CONFIGURATION_ARGS = config.model_validate(plain_values(config) | dict(changes))

    def _renewal(self, rejected: str | None) -> Future[Any] | None:
        config, token = self.CONFIGURATION_ARGS, self._access_token
        if token:
            is_due = token == rejected or is_ending(config)
        else:  # With nowhere to keep one, it would be due for ever.
            is_due = hasattr(config, self._access_name) and self.oauth_is_required(config)
        return self._token_keeper.renew(config) if is_due and self._token_keeper else None

    def _token_after(self, renewal: Future[Any] | None, rejected: str | None) -> str:
        config, token = self.CONFIGURATION_ARGS, self._access_token
        still_works = token and token != rejected and not is_ending(config, early=False)
        # An early renewal that fails costs the caller nothing.
        if renewal and not (still_works and renewal.exception()):
            self.CONFIGURATION_ARGS = renewal.result()
        return self._access_token


def is_ending(config: Any, *, early: bool = True) -> bool:
    """By the clock. Where the provider gave no lifetime, none is assumed."""
    expires_at = getattr(config, "expires_at", None)
    if not expires_at or not isinstance(expires_at, int | float):
        return False
    lifetime = expires_at - (getattr(config, "issued_at", None) or expires_at)
    return time.time() >= expires_at - (min(RENEW_EARLY_SECONDS, lifetime / 4) if early else 0)
