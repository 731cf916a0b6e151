"""MCP's OAuth, as the library's separate steps: the host stores tokens and locks their renewal."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

import httpx
from mcp.client import oauth

from integrations.sdk import (
    ErrorKind,
    IntegrationError,
    OAuthClient,
    OAuthError,
    as_integration_error,
)

from .bridge import ReadFailed, SendFailed, client_over
from .failures import cause_of
from .settings import McpSettings

_STEPS = oauth.OAuthSteps()
# Each has a setting of its own, where the host can renew it and keep it out of logs.
_TOKEN_FIELDS = {"access_token", "refresh_token", "issued_at", "expires_at"}
_OUTAGES: dict[str, ErrorKind] = {"timeout": "timeout", "network_error": "transport"}
# Sentences that tell a programmer which of the library's options to set.
_ADVICE_ON_CODE = re.compile(r"\. [^.]*(ServerSettings|client_metadata_url).*")


class Authorization:
    def __init__(self, settings: McpSettings, transport: httpx.AsyncBaseTransport) -> None:
        self._settings = settings
        self._transport = transport

    async def start(self, attempt: OAuthClient) -> str:
        settings, held = self._settings, self._tokens()
        with _explained():
            context = replace(self._context(), tokens=held)
            if settings.challenge:
                challenge = oauth.Challenge(server_url=settings.url, params=settings.challenge)
                context = replace(context, challenge=challenge)
            found = await _STEPS.discover(context)
            server = found.authorization_server
            if settings.client_id and held and held.authorization_server.issuer != server.issuer:
                raise OAuthError(
                    f"The server now names another authorization server, {server.issuer}. "
                    "If it may be sent this client's secret, press Disconnect, then Connect."
                )
            scopes = settings.scopes.split() or await _STEPS.select_scopes(context, found)
            context = self._for_sign_in(attempt, server)
            client = await _STEPS.get_client(context, found, scopes)
            pending = await _STEPS.start_authorization(context, found, client, scopes)
        attempt.data["pending"] = pending.model_dump_json()
        return pending.url

    async def finish(self, attempt: OAuthClient) -> dict[str, Any]:
        pending = oauth.PendingAuthorization.model_validate_json(attempt.data["pending"])
        context = self._context(pending.client.issuer)
        with _explained(pending.code_verifier, pending.client.client_secret):
            tokens = await _STEPS.finish_authorization(context, pending, attempt.callback_url)
        return _stored(tokens)

    async def refresh(self) -> dict[str, Any]:
        if not ((held := self._tokens()) and held.refresh_token):
            raise OAuthError("The access token has ended, and there is no refresh token.")
        with _explained():
            context = self._context(held.authorization_server.issuer)
            return _stored(await _STEPS.refresh(context, held))

    async def revoke(self) -> bool:
        if not (held := self._tokens()):
            return False
        with _explained():
            return await _STEPS.revoke(self._context(held.authorization_server.issuer), held)

    def _context(self, issuer: str = "") -> oauth.StepContext:
        settings, client = self._settings, None
        if issuer and settings.client_id:
            client = oauth.RegisteredClient(
                issuer=issuer,
                client_id=settings.client_id,
                client_secret=settings.client_secret or None,
            )
        left_out = {"resource": None} if settings.omit_resource else {}
        return oauth.StepContext(
            server_url=settings.url,
            client_name="Tidegate",
            http_client_factory=lambda: client_over(self._send),
            settings=oauth.ServerSettings(
                client=client,
                authorization_params=left_out,
                token_params=left_out,
                # Only for addresses that an admin chose. Discovered ones must still be https.
                allow_insecure_http=True,
            ),
        )

    def _for_sign_in(
        self, attempt: OAuthClient, server: oauth.AuthorizationServerMetadata
    ) -> oauth.StepContext:
        context, is_registered = self._context(server.issuer), bool(self._settings.client_id)
        # A path for each issuer keeps one from passing off another's code as its own. A client
        # that was registered by hand has the address that the form shows.
        path = "" if is_registered else "{issuer_hash}/"
        options = replace(
            context.settings,
            redirect_uri=attempt.redirect_uri + path,
            allow_fixed_redirect_uri=is_registered or not server.registration_endpoint,
        )
        document = None if self._settings.always_register else attempt.metadata_url or None
        return replace(context, settings=options, client_metadata_url=document)

    def _tokens(self) -> oauth.Tokens | None:
        settings = self._settings
        if not (settings.oauth_state and settings.access_token):
            return None
        state = json.loads(settings.oauth_state)
        state |= settings.model_dump(include=_TOKEN_FIELDS, exclude_defaults=True)
        state["client"]["client_secret"] = settings.registered_secret or None
        return oauth.Tokens.model_validate_json(json.dumps(state))

    async def _send(self, request: httpx.Request) -> httpx.Response:
        own = httpx.URL(self._settings.url)
        if (request.url.scheme, request.url.netloc) == (own.scheme, own.netloc):
            # A gateway in front of the server may want them for its metadata too.
            for name, value in self._settings.sent_headers.items():
                if name != "authorization":
                    request.headers[name] = value
        response = await self._transport.handle_async_request(request)
        is_token_request = request.method == "POST" and b"grant_type=" in request.content
        return await _as_json(response) if is_token_request else response


async def _as_json(response: httpx.Response) -> httpx.Response:
    """Some providers answer with a form, which the library cannot read."""
    await response.aread()
    form = dict(parse_qsl(response.text.strip()))
    if form.keys() & {"access_token", "error"}:
        return httpx.Response(response.status_code, json=form)
    return response


def _stored(tokens: oauth.Tokens) -> dict[str, Any]:
    if tokens.token_type.lower() == "dpop":
        raise OAuthError("The provider issued a DPoP token. Only bearer tokens can be used.")
    # The extras can hold further tokens, which nothing here needs.
    state = tokens.model_dump(mode="json", exclude={*_TOKEN_FIELDS, "extra"})
    del state["client"]["extra"]
    return {
        "access_token": tokens.access_token,
        "refresh_token": tokens.refresh_token or "",
        "issued_at": tokens.issued_at,
        "expires_at": tokens.expires_at,
        "registered_secret": state["client"].pop("client_secret") or "",
        "oauth_state": json.dumps(state),
    }


@contextmanager
def _explained(*unsaved_secrets: str | None) -> Iterator[None]:
    """The host scrubs only the secrets that it has stored."""
    try:
        yield
    except oauth.OAuthError as error:
        said = error.description or ""
        is_echo = any(secret and secret in said for secret in unsaved_secrets)
        raise _explain(error, None if is_echo else said) from None


def _explain(error: oauth.OAuthError, description: str | None) -> IntegrationError:
    if isinstance(error, SendFailed) or isinstance(error.__cause__, ReadFailed):
        return as_integration_error(cause_of(error.__cause__ or error))
    if isinstance(error, oauth.PreRegistrationRequiredError):
        return OAuthError(
            f"{error.issuer} does not let Tidegate register itself. Register an application there, "
            "with the callback address that the form shows, and enter its client ID and secret."
        )
    said = _ADVICE_ON_CODE.sub("", str(error))
    if isinstance(error, oauth.OAuthUnavailableError):
        return IntegrationError(_OUTAGES.get(error.reason, "http"), f"{said}. Try again later.")
    if error.error_code:
        return OAuthError.from_code(error.error_code, description)
    if error.reason == "invalid_response":
        return IntegrationError("body", f"{said}.")
    # Without an error code nothing was refused for good, unless the client's secret is gone.
    return OAuthError(f"{said}.", temporary=error.reason != "settings_changed")
