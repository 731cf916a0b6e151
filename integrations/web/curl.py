"""A first request to try with a new key."""

import shlex

from django.conf import settings

from ..models import Connection
from ..registry import Entry
from ..services.access import Access
from ..services.connecting import connections

_SEARCHES = ("/search/", "/search_records/")
_QUERY = '{"query": "help"}'


def line(key: str, path: str) -> str:
    url = shlex.quote(f"{settings.PUBLIC_URL}/api/v1/{path}")
    body = f"-d {shlex.quote(_QUERY)} " if path.endswith(_SEARCHES) else ""
    return f'curl -H "Authorization: Bearer {key}" {body}{url}'


def path_for_agent(access: Access, *, has_access: bool) -> str:
    """A search, if there is anything to search. Listing tools succeeds even when there are none."""
    base = f"data-sets/{access.data_set.slug}"
    described = connections.describe(list(connections.listed(access).order_by("-pk")))
    entries = [
        each.connection.entry
        for each in described
        if each.status == Connection.Status.ACTIVE and each.connection.entry
    ]
    if has_access and (searchable := next(filter(_can_search, entries), None)):
        return f"{base}/resolve/{searchable.type_id}/search/"
    if has_access and any(entry.syncs for entry in entries):
        return f"{base}/tools/search_records/"
    return f"{base}/tools/"


def _can_search(entry: Entry) -> bool:
    spec = entry.tools.get("search")
    if spec is None or spec.options.writes:
        return False
    schema = spec.input_schema
    return "query" in schema.get("properties", {}) and set(schema.get("required", ())) <= {"query"}
