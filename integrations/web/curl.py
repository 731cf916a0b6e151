"""A first request to try with a new key."""

import shlex

from django.conf import settings

from ..models import Connection
from ..services.access import Access
from ..services.connecting import connections


def line(key: str, path: str) -> str:
    url = shlex.quote(f"{settings.PUBLIC_URL}/api/v1/{path}")
    return f'curl -H "Authorization: Bearer {key}" {url}'


def path_for_agent(access: Access, *, has_access: bool) -> str:
    """Resolves a type if one would be found. Listing tools succeeds even when there are none."""
    base = f"data-sets/{access.data_set.slug}"
    described = connections.describe(list(connections.listed(access).order_by("-pk")))
    entries = [
        each.connection.entry
        for each in described
        if each.status == Connection.Status.ACTIVE and each.connection.entry
    ]
    if not (entries and has_access):
        return f"{base}/tools/"
    return f"{base}/resolve/{max(entries, key=lambda entry: bool(entry.tools)).type_id}/"
