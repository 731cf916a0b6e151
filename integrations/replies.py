"""What the HTTP replies of REST and MCP share."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from pydantic_core import to_json

from . import logs
from .services.refusals import RateLimited, Refusal


class Unexpected(Refusal):
    status = 500
    kind = "internal"

    def __init__(self) -> None:
        super().__init__(
            "Something went wrong in Tidegate. "
            f"Its log says what, under the request id {logs.request_id.get()}."
        )


def headers_of(refusal: Refusal) -> dict[str, str]:
    if isinstance(refusal, RateLimited):
        return {"Retry-After": str(refusal.retry_after)}
    return {"WWW-Authenticate": "Bearer"} if refusal.status == HTTPStatus.UNAUTHORIZED else {}


async def send_json(send: Any, status: int, data: Any, extra: Mapping[str, str] = {}) -> None:
    body = to_json(data, inf_nan_mode="null")
    headers = {
        "content-type": "application/json",
        "content-length": str(len(body)),
        "cache-control": "no-store",
        "x-content-type-options": "nosniff",
        **extra,
    }
    pairs = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": pairs})
    await send({"type": "http.response.body", "body": body})
