"""How DRF authenticates, parses, pages and refuses here. The settings name these classes."""

import logging
from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.pagination import BasePagination
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from .. import replies
from ..services import bodies
from ..services.access import Caller
from ..services.refusals import Invalid, Refusal
from ..services.team import keys
from ..services.validation import MAX_ERRORS
from . import problems

logger = logging.getLogger(__name__)

PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Caller]:
        key = keys.from_header(request.headers.get("authorization", ""))
        caller = keys.authenticate(key, is_counted=not self._takes_a_toolbox(request))
        return caller.user, caller

    def _takes_a_toolbox(self, request: Request) -> bool:
        """Taking one counts against the key's rate limit, and a request must count once."""
        route = (request.resolver_match and request.resolver_match.url_name) or ""
        if route == "call-detail" and request.method == "GET":  # The front does the waiting.
            return bool(request.query_params.get("wait")) and "asgi.scope" in request.META
        return route.startswith("gate-")


class ObjectParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        return bodies.parse_object(stream.read(bodies.MAX_BYTES + 1))


class AlwaysJson(BaseContentNegotiation):
    """So that `curl -d` works without a Content-Type. Keys are not cookies, so this is safe."""

    def select_parser(self, request: Request, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class NewestFirst(BasePagination):
    """By key rather than offset, so that a page costs the same however deep it is."""

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        limit = request.query_params.get("limit") or str(PAGE_SIZE)
        if not (limit.isdecimal() and len(limit) < 9 and 1 <= int(limit) <= MAX_PAGE_SIZE):
            raise Invalid.field("limit", f"Give a number from 1 to {MAX_PAGE_SIZE}.")
        if before := request.query_params.get("before"):
            try:
                queryset = queryset.filter(pk__lt=before)
            except ValueError, ValidationError:
                raise Invalid.field("before", "Use the `next` link of the last page.") from None
        rows = list(queryset.order_by("-pk")[: int(limit) + 1])
        self._next = None
        if len(rows) > int(limit):
            rows.pop()
            self._next = next_link(request, "before", rows[-1].pk)
        return rows

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self._next})

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        properties = {"results": schema, "next": {"type": "string", "nullable": True}}
        return {"type": "object", "required": list(properties), "properties": properties}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        size = {"type": "integer", "minimum": 1, "maximum": MAX_PAGE_SIZE, "default": PAGE_SIZE}
        return [
            {"name": "limit", "in": "query", "schema": size},
            {"name": "before", "in": "query", "schema": {"type": "string"}},
        ]


def next_link(request: Request, name: str, value: str | int) -> str:
    return replace_query_param(settings.PUBLIC_URL + request.get_full_path(), name, value)


def handle_exception(error: Exception, context: Any) -> Response:
    if isinstance(error, Refusal):
        refusal = error
    elif isinstance(error, exceptions.ValidationError):
        refusal = Invalid.fields(dict(islice(_by_path(error.detail), MAX_ERRORS)))
    elif isinstance(error, exceptions.MethodNotAllowed):
        refusal = Refusal(f"{error.detail} Use {', '.join(context['view'].allowed_methods)}.")
        refusal.status = error.status_code
    elif isinstance(error, exceptions.APIException):
        refusal = Refusal(str(error.detail))
        refusal.status = error.status_code
    else:
        logger.error("A request could not be handled", exc_info=error)
        refusal = replies.Unexpected()
    return Response(
        problems.problem(refusal),
        refusal.status,
        headers=replies.headers_of(refusal),
        content_type=problems.CONTENT_TYPE,
    )


def _by_path(detail: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _by_path(inner, (*path, str(name)[:100]))
    else:
        yield ".".join(path) or "body", [_shortened(str(message)) for message in detail]


def _shortened(message: str) -> str:
    """DRF quotes a wrong choice whole, however long it is."""
    return message if len(message) <= 500 else f"{message[:100]}…{message[-100:]}"
