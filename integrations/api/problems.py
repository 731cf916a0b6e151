"""Errors as RFC 9457 problems."""

from http import HTTPStatus
from typing import Any

from .. import logs
from ..services.refusals import Refusal

CONTENT_TYPE = "application/problem+json"


def problem(refusal: Refusal) -> dict[str, Any]:
    return {
        "type": "about:blank",
        "title": HTTPStatus(refusal.status).phrase,
        "status": refusal.status,
        "detail": refusal.detail,
        "errors": refusal.errors,
    }


class Unexpected(Refusal):
    status = 500

    def __init__(self) -> None:
        super().__init__(
            "Something went wrong in Tidegate. "
            f"Its log says what, under the request id {logs.request_id.get()}."
        )
