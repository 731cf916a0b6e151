"""The error that integrations raise, and how every other exception becomes one."""

import json
import socket
import ssl
import urllib.error
from collections.abc import Iterator, Mapping
from typing import Literal, get_args

import httpx
from httpx_retries import Retry
from pydantic import ValidationError

ErrorKind = Literal[
    "transport",
    "timeout",
    "tls",
    "wrong_port",
    "auth",
    "not_found",
    "rate_limited",
    "http",
    "body",
    "config",
    "invalid_arguments",
    "internal",
]

_CREDENTIALS = "Check the connection's credentials and what they are allowed to do."
_STATUSES: dict[int, tuple[ErrorKind, str]] = {
    401: ("auth", _CREDENTIALS),
    403: ("auth", _CREDENTIALS),
    404: ("not_found", "Check the address and what was asked for."),
    410: ("not_found", "What was asked for is gone."),
    429: ("rate_limited", "Too many requests: wait, then try again."),
}


class IntegrationError(Exception):
    """A failure of a known kind, with a message that says what to do next."""

    def __init__(self, kind: ErrorKind, message: str) -> None:
        if kind not in get_args(ErrorKind):
            raise ValueError(f"{kind!r} is not one of {', '.join(get_args(ErrorKind))}.")
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return self.message


class NotSentError(IntegrationError):
    """A failure before the request itself went out, so a write is known not to have happened."""


_NEVER_CONNECTED = (NotSentError, ConnectionRefusedError, socket.gaierror, httpx.ConnectTimeout)


def as_integration_error(error: BaseException) -> IntegrationError:
    """Classify an exception, also one from a plug-in's own client. The result is not scrubbed."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, IntegrationError):
        return error
    if isinstance(error, urllib.error.HTTPError):
        return _from_status(error.code, "")
    # httpx and requests both attach the response.
    response = getattr(error, "response", None)
    if response is not None and isinstance(getattr(response, "status_code", None), int):
        return _from_status(response.status_code, _explanation(response))
    if isinstance(error, json.JSONDecodeError | httpx.DecodingError):
        return IntegrationError(
            "body", "The reply is not in the expected format. Check that the address is right."
        )
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or error.title
        return IntegrationError(
            "body", f"The reply has an unexpected shape ({where}: {first['msg']})."
        )
    if isinstance(error, httpx.RequestError | OSError) and not getattr(error, "filename", None):
        return _from_network(error)
    return IntegrationError("internal", f"The integration failed: {type(error).__name__}: {error}")


def may_have_landed(error: BaseException, *, after_accepted_request: bool) -> bool:
    """Whether a write that ended with this error could still have taken effect."""
    causes = list(_causes(error))
    # Only the integration's own verdict can say that such a request, a sign-in say, did nothing.
    if after_accepted_request and not isinstance(error, IntegrationError):
        return True
    if any(isinstance(cause, _NEVER_CONNECTED) for cause in causes):
        return False
    # A proxy that gave up waiting cannot say what the server behind it did.
    statuses = {getattr(getattr(c, "response", None), "status_code", None) for c in causes}
    kind = as_integration_error(error).kind
    return kind in ("timeout", "transport", "body", "internal") or bool(statuses & {502, 504})


def concerns_every_item(error: Exception) -> bool:
    """Whether a sync should stop, because skipping this item would only fail on the next."""
    if isinstance(error, httpx.HTTPStatusError):
        response = error.response
        return response.status_code in (401, 429, 503) or "retry-after" in response.headers
    if isinstance(error, IntegrationError):
        return error.kind == "rate_limited"
    return isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)


def retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        return Retry().parse_retry_after(headers.get("Retry-After") or "")
    except ValueError:
        return None


def asked_wait(error: BaseException) -> float | None:
    """The seconds that the other system asked for with Retry-After, as a number or a date."""
    for cause in _causes(error):
        headers = getattr(getattr(cause, "response", cause), "headers", None)
        if headers and (seconds := retry_after(headers)) is not None:
            return seconds
    return None


def _from_status(status: int, explanation: str) -> IntegrationError:
    fallback = "Try again later." if status >= 500 else "Check the address and the request."
    kind, advice = _STATUSES.get(status, ("http", fallback))
    reason = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
    said = f" It said: {explanation}" if explanation else ""
    return IntegrationError(kind, f"The server answered {reason}. {advice}{said}")


def _explanation(response: httpx.Response) -> str:
    if wait := response.headers.get("retry-after"):
        return f"Retry-After: {wait}"
    if "html" in response.headers.get("content-type", ""):
        return ""
    try:
        # Far longer than what is shown, so that scrubbing sees whole secrets.
        return response.text[:20_000]
    except httpx.ResponseNotRead:
        return ""


def _from_network(error: BaseException) -> IntegrationError:
    causes = list(_causes(error))
    for cause in reversed(causes):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return IntegrationError(
                "tls",
                f"The server's certificate was not accepted: {cause.verify_message}. If your own "
                "authority signed it, add that CA certificate to the connection.",
            )
        if isinstance(cause, ssl.SSLError):
            return IntegrationError(
                "tls",
                f"The TLS handshake failed ({getattr(cause, 'reason', None) or cause}). "
                "Check the port, and whether the address should start with http://.",
            )
    if any(isinstance(cause, httpx.TimeoutException | TimeoutError) for cause in causes):
        return IntegrationError("timeout", "The server did not answer in time. Try again later.")
    root = causes[-1] if isinstance(causes[-1], OSError) else error
    detail = str(root) or type(root).__name__
    return IntegrationError(
        "transport",
        f"The server could not be reached ({detail}). Check the address, and that it is running.",
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    # An error that is unwrapped and raised again ends up in its own chain.
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        if isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        else:
            error = error.__cause__ or error.__context__
