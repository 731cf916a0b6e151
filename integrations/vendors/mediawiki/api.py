"""Requests to the Action API: login, errors and continuation."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import httpx

from integrations.sdk import IntegrationError

from .discovery import find_api
from .errors import WikiError
from .settings import MediaWikiSettings

Json = dict[str, Any]

# The wiki checks these before it acts, so even a write can safely be sent again.
LOGIN_LOST = ("assertuserfailed", "badtoken")
_LONGEST_QUERY = 2000
_LAG_RETRIES = 3
_LONGEST_LAG_WAIT_SECONDS = 10


class ListingGap(IntegrationError):
    def __init__(self, reason: str) -> None:
        super().__init__("body", f"{reason} Try again later, and check any cache in front of it.")


@dataclass(frozen=True, eq=False)
class _Login:
    # Kept apart from the client's jar. The wiki answers an expired cookie by deleting it, and
    # such a reply to another thread could arrive after the new login and wipe that out.
    cookies: str
    token: str


_ANONYMOUS = _Login(cookies="", token="+\\")


class Api:
    """Safe to share between threads."""

    def __init__(self, http: httpx.Client, settings: MediaWikiSettings) -> None:
        self._http = http
        self._settings = settings
        self._lock = threading.Lock()
        self._login = None if settings.username else _ANONYMOUS

    @cached_property
    def url(self) -> httpx.URL:
        return find_api(self._http, str(self._settings.url))

    def read(self, action: str = "query", /, **parameters: Any) -> Json:
        return self._call({"action": action} | parameters, writes=False)

    def write(self, action: str, **parameters: Any) -> Json:
        reply = self._call({"action": action, "watchlist": "nochange"} | parameters, writes=True)
        outcome: Json = reply[action]
        # This is how a CAPTCHA or an edit filter refuses.
        if outcome.get("result", "Success") != "Success":
            raise IntegrationError(
                "auth",
                f"An extension of the wiki stopped the change ({', '.join(sorted(outcome))}). "
                "Ask the wiki's administrators to exempt the account.",
            )
        return outcome

    def follow(
        self, start: Json | None = None, /, **parameters: Any
    ) -> Iterator[tuple[Json, Json | None]]:
        """Each part of a query's result, with the `start` of the next part if there is one."""
        visited = {str(start)}
        while True:
            reply = self.read(**parameters | (start or {}))
            if not isinstance(reply.get("query"), dict):
                raise ListingGap("The wiki left out a part of a listing.")
            start = reply.get("continue")
            yield reply["query"], start
            if not start:
                return
            if str(start) in visited:
                raise ListingGap("The wiki sent the same part of a listing twice.")
            visited.add(str(start))

    def _call(self, parameters: Json, writes: bool) -> Json:
        login = self._current_login()
        try:
            return self._call_as(login, parameters, writes)
        except WikiError as error:
            if error.code not in LOGIN_LOST or login is _ANONYMOUS:
                raise
        return self._call_as(self._current_login(expired=login), parameters, writes)

    def _call_as(self, login: _Login, parameters: Json, writes: bool) -> Json:
        own = {
            "assert": None if login is _ANONYMOUS else "user",
            "token": login.token if writes else None,
        }
        send = partial(self._send, parameters | own, login.cookies, post=writes)
        response = send()
        # Only a sync's reads carry maxlag. The wiki asks them to wait a few seconds.
        for _ in range(_LAG_RETRIES if "maxlag" in parameters else 0):
            if (seconds := _lag_wait(response)) is None:
                break
            time.sleep(seconds)
            response = send()
        return _content(response)

    def _current_login(self, expired: _Login | None = None) -> _Login:
        with self._lock:
            if self._login is None or self._login is expired:
                self._login = self._log_in()
            return self._login

    def _log_in(self) -> _Login:
        jar: dict[str, str | None] = {}

        def cookies() -> str:
            return "; ".join(f"{name}={value}" for name, value in jar.items())

        def step(post: bool = False, **parameters: Any) -> Json:
            response = self._send(parameters, cookies(), post)
            jar.update((cookie.name, cookie.value) for cookie in response.cookies.jar)
            return _content(response)

        password = self._settings.password
        tokens = step(action="query", meta="tokens", type="login")["query"]["tokens"]
        outcome = step(
            post=True,
            action="login",
            lgname=self._settings.username,
            lgpassword=password and password.get_secret_value(),
            lgtoken=tokens["logintoken"],
        )["login"]
        if outcome["result"] != "Success":
            raise IntegrationError(
                "auth",
                "The wiki refused the login. Check the bot user name and bot password at "
                f"Special:BotPasswords. It said: {outcome.get('reason', outcome['result'])}",
            )
        token = step(action="query", meta="tokens")["query"]["tokens"]["csrftoken"]
        return _Login(cookies(), token)

    def _send(self, parameters: Json, cookies: str, post: bool) -> httpx.Response:
        # The API takes a flag that is present as true, whatever its value.
        values = {"format": "json", "formatversion": "2"} | {
            name: _encode(value)
            for name, value in parameters.items()
            if value is not None and value is not False
        }
        headers = {"Cookie": cookies}
        if post or len(str(httpx.QueryParams(values))) > _LONGEST_QUERY:
            return self._http.post(self.url, data=values, headers=headers, follow_redirects=False)
        return self._http.get(self.url, params=values, headers=headers)


def _encode(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "|".join(map(str, value))
    return "1" if value is True else str(value)


def _lag_wait(response: httpx.Response) -> int | None:
    wait = response.headers.get("retry-after", "")
    if response.headers.get("mediawiki-api-error") != "maxlag" or not wait.isdecimal():
        return None
    return int(wait) if int(wait) <= _LONGEST_LAG_WAIT_SECONDS else None


def _content(response: httpx.Response) -> Json:
    try:
        reply = response.json()
    except ValueError:
        reply = None
    if not isinstance(reply, dict):
        raise IntegrationError(
            "body",
            f"The wiki's reply (status {response.status_code}) is not the API's JSON. Check for a "
            "login page or proxy in front of it, and for PHP errors in its log.",
        )
    if isinstance(error := reply.get("error"), dict):
        raise WikiError(str(error.get("code")), str(error.get("info")))
    return reply
