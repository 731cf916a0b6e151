"""A list of things with names: sorted, searched and paged."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest

from . import filters
from .pages import paged_list


def by_name(request: HttpRequest, rows: Iterable[object]) -> dict[str, Any]:
    """The `page` and the `query` for a template."""
    query = filters.query(request)
    found = [row for row in rows if filters.matches(query, str(row))]
    found.sort(key=lambda row: str(row).casefold())
    return {"page": paged_list(request, found), "query": query}
