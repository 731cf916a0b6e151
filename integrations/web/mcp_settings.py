"""What to paste into an MCP client's settings."""

import json

from django.conf import settings

from ..models import DataSet


def text(data_set: DataSet, key: str) -> str:
    server = {
        "type": "http",
        "url": f"{settings.PUBLIC_URL}/mcp/{data_set.slug}",
        "headers": {"Authorization": f"Bearer {key}"},
    }
    return json.dumps({"mcpServers": {data_set.slug: server}}, indent=2)
