"""A standard OAuth 2 provider, and the requests to its token and revocation endpoints."""

import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, quote_plus

import httpx

from .errors import IntegrationError

TokenAuth = Literal["basic", "post", "none"]
GrantType = Literal["authorization_code", "client_credentials"]

# Asking again cannot change these. The last two are spellings in wide use outside the RFC.
_REFUSALS = (
    *("invalid_grant", "invalid_client", "unauthorized_client", "invalid_scope", "access_denied"),
    *("unsupported_grant_type", "bad_refresh_token", "incorrect_client_credentials"),
)


class OAuthError(IntegrationError):
    """The provider refused. Unless it is `temporary`, a person must connect again."""

    def __init__(self, message: str, *, temporary: bool = False) -> None:
        super().__init__("auth", message)
        self.temporary = temporary

    @classmethod
    def from_code(cls, code: str, description: str | None = None) -> Self:
        """From a token endpoint's `error` and `error_description`."""
        said = f"{code}: {description}" if description else code
        return cls(f"The provider refused ({said}).", temporary=code not in _REFUSALS)


@dataclass(frozen=True)
class OAuthProvider:
    token_url: str
    authorize_url: str = ""
    revoke_url: str = ""
    grant: GrantType = "authorization_code"
    scope: str = ""
    token_auth: TokenAuth = "basic"
    pkce: bool = True
    extra_params: Mapping[str, str] = field(default_factory=dict)
    client_id: str = ""
    client_secret: str = field(default="", repr=False)

    def request_tokens(self, http: httpx.Client, **form: str) -> dict[str, Any]:
        """The settings to merge. The old refresh token stays unless a new one is given."""
        reply = _token_reply(lambda: self._post(http, self.token_url, form))
        now, lifetime = time.time(), _seconds(reply.get("expires_in"))
        return {
            "access_token": reply["access_token"],
            "issued_at": now,
            "expires_at": lifetime and now + lifetime,
        } | ({"refresh_token": str(reply["refresh_token"])} if reply.get("refresh_token") else {})

    def revoke(self, http: httpx.Client, token: str, kind: str) -> None:
        self._post(http, self.revoke_url, {"token": token, "token_type_hint": kind})

    def _post(self, http: httpx.Client, url: str, form: dict[str, str]) -> httpx.Response:
        form, auth = {name: value for name, value in form.items() if value}, httpx.Auth()
        if self.token_auth == "basic" and self.client_secret:
            auth = httpx.BasicAuth(quote_plus(self.client_id), quote_plus(self.client_secret))
        else:
            form["client_id"] = self.client_id
            if self.token_auth == "post" and self.client_secret:
                form["client_secret"] = self.client_secret
        headers = {"Accept": "application/json"}
        return http.post(url, data=form, auth=auth, headers=headers, follow_redirects=False)


def _token_reply(send: Callable[[], httpx.Response]) -> dict[str, Any]:
    try:
        reply = _read(send())
    except httpx.HTTPStatusError as error:
        is_answer = error.response.status_code in (400, 401, 403)
        if not (is_answer and (reply := _read(error.response)).get("error")):
            raise
    # Some providers send an error with status 200.
    if code := reply.get("error"):
        raise OAuthError.from_code(code, reply.get("error_description"))
    if not (isinstance(token := reply.get("access_token"), str) and re.fullmatch("[!-~]+", token)):
        raise IntegrationError(
            "body", "The token endpoint's reply holds no access token. Check its address."
        )
    return reply


def _read(response: httpx.Response) -> dict[str, Any]:
    try:
        reply = response.json()
    except json.JSONDecodeError, UnicodeDecodeError:
        reply = dict(parse_qsl(response.text.strip()))
    return reply if isinstance(reply, dict) else {}


def _seconds(given: Any) -> float | None:
    try:
        return float(given) if 0 < float(given) < 1e10 else None
    except TypeError, ValueError:
        return None
