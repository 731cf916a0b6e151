"""Signing each request to the server, and what follows when it turns one away."""

import asyncio

import httpx
import httpx2
from mcp.client.oauth import Challenge

from integrations.sdk import BaseOAuthIntegration, IntegrationError

from .failures import not_sent
from .settings import McpSettings

_RECONNECT = "edit this connection and press Connect."
_REMEMBERED = ("error", "resource_metadata", "scope")
_MAX_REMEMBERED_LENGTH = 4000


class Credentials:
    def __init__(self, integration: BaseOAuthIntegration) -> None:
        self._integration = integration
        self._headers = self._settings.sent_headers

    @property
    def _settings(self) -> McpSettings:
        settings: McpSettings = self._integration.CONFIGURATION_ARGS
        return settings

    async def send(self, request: httpx.Request) -> httpx.Response:
        token = await self._token()
        response = await self._send(request, token)
        if response.status_code == 401 and token:
            await response.aclose()
            response = await self._send(request, await self._token(rejected=token))
        if challenge := self._challenge_in(response):
            await response.aclose()
            # It writes to the database.
            raise await asyncio.to_thread(self._refusal, challenge, response)
        return response

    async def send_quietly(self, request: httpx.Request) -> httpx.Response:
        """For what is not worth a renewal, or a change to the connection."""
        return await self._send(request, self._settings.access_token)

    async def _send(self, request: httpx.Request, token: str) -> httpx.Response:
        request.headers.update(self._headers)
        if token:
            request.headers["authorization"] = f"Bearer {token}"
        return await self._integration.async_transport.handle_async_request(request)

    async def _token(self, rejected: str | None = None) -> str:
        try:
            return await self._integration.async_oauth_token(rejected)
        except Exception as error:
            raise not_sent(error) from error

    def _challenge_in(self, response: httpx.Response) -> Challenge | None:
        if response.status_code not in (401, 403):
            return None
        head = httpx2.Response(response.status_code, headers=response.headers.raw)
        return Challenge.from_response(head, self._settings.url)

    def _refusal(self, challenge: Challenge, response: httpx.Response) -> IntegrationError:
        settings = self._settings
        offers_oauth = "bearer" in response.headers.get("www-authenticate", "").lower()
        uses_a_key = "authorization" in self._headers or (self._headers and not offers_oauth)
        if uses_a_key and not settings.access_token:
            return IntegrationError(
                "auth",
                f"The server answered {response.status_code}. Check the connection's headers, "
                "and what their key is allowed to do.",
            )
        self._remember(challenge)
        if challenge.insufficient_scope:
            # The connection stays in use: its other tools still work.
            step = "add that to the scopes, then " if settings.scopes else ""
            wanted = " ".join(challenge.scopes) or "it does not say which"
            return IntegrationError(
                "auth", f"The server wants more scopes ({wanted}). An admin can {step}{_RECONNECT}"
            )
        if settings.access_token:
            # The provider has just renewed it, so the fault may be the server's, and may pass.
            return IntegrationError(
                "auth",
                "The server answered 401 even to a new access token. "
                f"If that goes on, an admin must {_RECONNECT}",
            )
        return self._integration.oauth_ask_to_connect(
            "The server answered 401: it wants a sign-in, or a key in the headers."
        )

    def _remember(self, challenge: Challenge) -> None:
        known = self._settings.challenge
        params = {name: value for name, value in challenge.params.items() if name in _REMEMBERED}
        # Each tool may want a scope of its own.
        if scopes := dict.fromkeys([*known.get("scope", "").split(), *challenge.scopes]):
            params["scope"] = " ".join(scopes)
        if params != known and len(str(params)) <= _MAX_REMEMBERED_LENGTH:
            self._integration.write_config({"challenge": params})
