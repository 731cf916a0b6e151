"""What to paste elsewhere to try a new key."""

import json
import shlex

from django.conf import settings

from ...models import Agent, Connection, DataSet
from ...registry import Entry
from ...services.access import Access
from ...services.connecting import connections

_SEARCHES = ("/search/", "/search_records/")
_QUERY = '{"query": "help"}'


def mcp_settings(data_set: DataSet, key: str) -> str:
    server = {
        "type": "http",
        "url": f"{settings.PUBLIC_URL}/mcp/{data_set.slug}",
        "headers": {"Authorization": f"Bearer {key}"},
    }
    return json.dumps({"mcpServers": {data_set.slug: server}}, indent=2)


def curl(key: str, path: str) -> str:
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


def python_script(agent: Agent) -> str:
    return f"""from integrations.agents import AgentBuilder, AgentConfig

config = AgentConfig(data_set="{agent.data_set.slug}", agent={agent.pk})
tools = AgentBuilder(config).build_tools()
print([tool.name for tool in tools])"""
