"""Sending an access token, with one renewal and one retry if it is rejected."""

from collections.abc import AsyncGenerator, Generator

import httpx

lazy from .oauth import BaseOAuthIntegration


class Bearer(httpx.Auth):
    def __init__(self, integration: BaseOAuthIntegration) -> None:
        self._integration = integration

    def sync_auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response]:
        request.read()
        held = self._integration._access_token
        token = self._integration.oauth_token()
        response = yield _with(request, held, token)
        if _was_rejected(request, response, token):
            yield _with(request, token, self._integration.oauth_token(rejected=token))

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        await request.aread()
        held = self._integration._access_token
        token = await self._integration.async_oauth_token()
        response = yield _with(request, held, token)
        if _was_rejected(request, response, token):
            yield _with(request, token, await self._integration.async_oauth_token(rejected=token))


def _with(request: httpx.Request, old: str, token: str) -> httpx.Request:
    """Where the integration put the token in a header of its own, that is where it goes."""
    own = [name for name, value in request.headers.items() if old and value.endswith(old)]
    for name in own:
        request.headers[name] = request.headers[name].removesuffix(old) + token
    if token and not own:
        request.headers["Authorization"] = f"Bearer {token}"
    return request


def _was_rejected(request: httpx.Request, response: httpx.Response, token: str) -> bool:
    # After a redirect, the first request may have taken effect and must not be sent again.
    can_repeat = response.request is request or request.method in ("GET", "HEAD")
    return response.status_code == 401 and bool(token) and can_repeat
