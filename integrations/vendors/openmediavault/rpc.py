"""Signing in, and the only methods that may be called."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

import httpx

from integrations.sdk import ErrorKind, IntegrationError, NotSentError

from .settings import OpenMediaVaultSettings

_EVERY_ROW = {"start": 0, "limit": -1}
# Writes go to the same endpoint, so nothing else is ever sent, nor any other parameters.
READS: dict[str, dict[str, int] | None] = {
    "System.getInformation": None,
    "FileSystemMgmt.getList": _EVERY_ROW,
    "DiskMgmt.enumerateDevices": None,
    "Smart.getList": _EVERY_ROW,
    "ShareMgmt.enumerateSharedFolders": None,
    "Services.getStatus": None,
}
NOT_ADMINISTRATOR = "The user must be in the group openmediavault-admin."

_LOGIN = "Session.login"
_STATUSES: dict[int, tuple[ErrorKind, str]] = {
    401: ("auth", "The session was not accepted. Check that no proxy drops cookies."),
    403: ("auth", NOT_ADMINISTRATOR),
    404: ("not_found", "Check that the address is that of the web interface."),
    429: ("rate_limited", "Wait, then try again."),
}


class _SessionEnded(IntegrationError):
    pass


class Rpc:
    def __init__(
        self,
        http: httpx.Client,
        settings: OpenMediaVaultSettings,
        signing_in: Callable[..., AbstractContextManager[None]],
    ) -> None:
        self._http, self._settings, self._signing_in = http, settings, signing_in
        self._lock = threading.Lock()
        # Only tells one session from the next. The client's cookie jar holds the real one.
        self._session: object | None = None

    def read(self, method: str) -> Any:
        if method not in READS:
            raise IntegrationError("invalid_arguments", f"{method} is not an allowed method.")
        session = self.sign_in()
        try:
            return self._send(method, READS[method])
        except _SessionEnded:
            self.sign_in(replacing=session)
            return self._send(method, READS[method])

    def rows(self, method: str) -> list[dict[str, Any]]:
        reply = self.read(method)
        rows = reply.get("data") if isinstance(reply, dict) else reply
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise _not_understood(method)
        return rows

    def sign_in(self, *, replacing: object | None = None, is_test: bool = False) -> object:
        """Calls that arrive together share one attempt."""
        with self._lock:
            if self._session is None or self._session is replacing:
                self._session = None
                self._log_in(is_test)
                self._session = object()
            return self._session

    def sign_out(self) -> None:
        if self._session is not None:
            self._session = None
            with suppress(IntegrationError, httpx.HTTPError):  # It also ends by itself.
                self._send("Session.logout", None)

    def _log_in(self, is_test: bool) -> None:
        name, password = self._settings.username, self._settings.password.get_secret_value()
        with self._signing_in(f"{name}@{self._settings.url.host}", password, is_test=is_test):
            reply = self._send(_LOGIN, {"username": name, "password": password})
            if not isinstance(reply, dict):
                raise _not_understood(_LOGIN)
            # From 8.5 on, `status` takes the place of `authenticated`.
            if reply.get("status") == "challengeRequired":
                raise IntegrationError(
                    "auth", "This user needs a second factor. Use one that has only a password."
                )
            if reply.get("status") != "authenticated" and reply.get("authenticated") is not True:
                raise _refused()

    def _send(self, method: str, params: dict[str, Any] | None) -> Any:
        service, _, name = method.partition(".")
        body = {"service": service, "method": name, "params": params}
        url = f"{str(self._settings.url).rstrip('/')}/rpc.php"
        try:
            answer = self._http.post(url, json=body).raise_for_status()
        except httpx.HTTPStatusError as error:
            # Nothing of an error's body is passed on: it holds a PHP stack trace.
            explain = _from_status if _envelope(error.response) else _from_another_server
            raise explain(method, error.response.status_code) from None
        if not (reply := _envelope(answer)):
            raise NotSentError("body", _not_understood(method).message)
        if reply.get("error"):
            raise IntegrationError("http", f"{method} failed. See the system log of the NAS.")
        return reply["response"]


def _envelope(answer: httpx.Response) -> dict[str, Any] | None:
    try:
        reply = answer.json()
    except ValueError:
        return None
    return reply if isinstance(reply, dict) and {"response", "error"} <= reply.keys() else None


def _from_another_server(method: str, status: int) -> IntegrationError:
    kinds: dict[int, ErrorKind] = {401: "auth", 404: "not_found", 429: "rate_limited"}
    # Below 500 it was turned away on its way to the NAS, so no password was checked.
    error = NotSentError if status < 500 else IntegrationError
    return error(
        kinds.get(status, "http"),
        f"{method} was answered with {status} by a web server or proxy, not by OpenMediaVault. "
        "Check the address, its port, whether it needs https://, and what any proxy lets through.",
    )


def _from_status(method: str, status: int) -> IntegrationError:
    if method == _LOGIN and status in (400, 401):
        return _refused()
    kind, advice = _STATUSES.get(status, ("http", "See the system log of the NAS."))
    error = _SessionEnded if status == 401 else IntegrationError
    return error(kind, f"{method} was answered with {status}. {advice}")


def _refused() -> IntegrationError:
    return IntegrationError(
        "auth",
        "The user name or password was refused. Correct it before trying again: three wrong "
        "passwords in five minutes lock the account.",
    )


def _not_understood(method: str) -> IntegrationError:
    return IntegrationError(
        "body", f"The reply to {method} is not that of OpenMediaVault. Check the address."
    )
