"""Recognising the client port, when it was given in place of the monitoring port."""

import socket
from contextlib import suppress
from typing import Any

import httpx

from integrations.sdk import IntegrationError

_GREETING_WAIT_SECONDS = 2


class _Heard(Exception):
    """Carries what the server said first, and stops the request from being sent."""


def wrong_port(problem: str) -> IntegrationError:
    return IntegrationError(
        "wrong_port",
        f"{problem} Use the server's HTTP monitoring port, usually 8222, as in http://HOST:8222. "
        "If it has none, start it with -m 8222, or set http_port in its configuration.",
    )


def greets_like_nats(http: httpx.Client, url: str, timeout: float) -> bool:
    """Whether the server speaks first, with `INFO {`. An HTTP server waits for the request.

    httpx's errors do not hold that greeting. The trace hook gives the socket that the host's
    client opened, so the address rule applies here as it does to any request.
    """

    def listen(event: str, details: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            with details["return_value"].get_extra_info("socket") as connection:
                raise _Heard(_first_bytes(connection, min(timeout, _GREETING_WAIT_SECONDS)))

    try:
        with suppress(httpx.HTTPError):
            http.get(url, timeout=timeout, extensions={"trace": listen})
    except _Heard as heard:
        return bool(heard.args[0].startswith(b"INFO {"))
    return False


def _first_bytes(connection: socket.socket, wait: float) -> bytes:
    connection.settimeout(wait)
    try:
        return connection.recv(64)
    except OSError:
        return b""
