"""Errors as RFC 9457 problems."""

from http import HTTPStatus
from typing import Any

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
