"""The HTTP headers that go with a refusal, over REST and MCP alike."""

from http import HTTPStatus

from .refusals import RateLimited, Refusal


def headers(refusal: Refusal) -> dict[str, str]:
    if isinstance(refusal, RateLimited):
        return {"Retry-After": str(refusal.retry_after)}
    return {"WWW-Authenticate": "Bearer"} if refusal.status == HTTPStatus.UNAUTHORIZED else {}
