"""Giving an agent a connection, a type or the whole data set, with a policy for each tool."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone

from ...models import Agent, Connection, Grant, Policy, Role
from ...registry import Entry, registry
from ...sdk.introspection import ToolSpec
from ..access import Access, find
from ..calling import catalogues, record_tools
from ..connecting import live
from ..connecting.configured import Configured
from ..plain import storable
from ..refusals import Forbidden, Invalid
from . import history, policies
from .data_sets import lock_as_admin

_CANNOT_ASK = (
    "Choose allow or deny. This tool reads from many connections at once, "
    "so it cannot wait for approval on one of them."
)


@dataclass(frozen=True)
class CoveredTool:
    spec: ToolSpec
    owner: str
    # None for an integration that is installed but not connected yet.
    settings: Configured | None = None
    connection: Connection | None = None

    @property
    def can_run_unattended(self) -> bool:
        return not self.spec.options.writes or self.spec.undo_method is not None


def covered_tools(access: Access, grant: Grant) -> list[CoveredTool]:
    """The tools that a grant, saved or not, applies to now."""
    found = [
        CoveredTool(spec, connection.name, ready.settings, connection)
        for connection in access.connections().order_by("pk")
        if policies.covering([grant], connection) and (ready := live.of(connection))
        for spec in [*_specs(ready.settings.entry), *catalogues.specs(connection, ready)]
    ]
    names = {tool.spec.name for tool in found}
    return found + [
        CoveredTool(spec, entry.name)
        for entry in registry().integrations.values()
        if grant.integration_type in entry.types
        for spec in _specs(entry)
        if spec.name not in names
    ]


def _specs(entry: Entry) -> list[ToolSpec]:
    return [*entry.tools.values(), *record_tools.specs_for(entry)]


def put(
    access: Access,
    agent: Agent,
    *,
    connection: int | None = None,
    integration_type: str = "",
    tools: Mapping[str, str] | None = None,
    exceptions: Mapping[str, str] | None = None,
) -> Grant:
    """Create the grant for that target, or replace its policies.

    `exceptions` gives, by tool, a superuser's reason to allow a write that cannot be undone.
    """
    access.require(Role.ADMIN)
    target = _target(access, connection, integration_type)
    grant = agent.grants.filter(**target).first() or Grant(agent=agent, **target)
    chosen = _checked(access, grant, tools or {}, exceptions or {})
    with transaction.atomic():
        lock_as_admin(access)
        values = {"tools": chosen, "exceptions": _exceptions_kept(grant, chosen)}
        before = agent.grants.filter(**target).first()
        grant = agent.grants.update_or_create(defaults=values, **target)[0]
        _record(access, before, grant)
        return grant


@transaction.atomic
def amend(
    access: Access, grant: Grant, tools: Mapping[str, str], exceptions: Mapping[str, str]
) -> None:
    """Change the policies of these tools and keep all others. A blank policy removes one."""
    lock_as_admin(access)
    grant = find(Grant.objects.all(), grant.pk)
    before = Grant(tools=dict(grant.tools), exceptions=dict(grant.exceptions))
    given = {name: policy for name, policy in tools.items() if policy}
    others = {name: policy for name, policy in grant.tools.items() if name not in tools}
    grant.tools = others | _checked(access, grant, given, exceptions)
    grant.exceptions = _exceptions_kept(grant, grant.tools)
    grant.save()
    _record(access, before, grant)


def _record(access: Access, before: Grant | None, grant: Grant) -> None:
    changed = _changes(before or Grant(), grant)
    if changed or not before:
        action = "grant.changed" if before else "grant.created"
        history.record(access.caller, access.data_set, action, _subject(grant), **changed)


def _changes(before: Grant, after: Grant) -> dict[str, Any]:
    parts = {
        "policies": history.differences(before.tools, after.tools),
        # Compared whole, so that one given again for the same reason is recorded too.
        "exceptions": {
            name: {side: e and f"{e['reason']} ({e['by']})" for side, e in change.items()}
            for name, change in history.differences(before.exceptions, after.exceptions).items()
        },
    }
    return {name: part for name, part in parts.items() if part}


def _subject(grant: Grant) -> str:
    target = f"the type {grant}" if grant.integration_type else grant
    return f"{grant.agent} on {target}"


def _exceptions_kept(grant: Grant, chosen: Mapping[str, str]) -> dict[str, Any]:
    return {name: e for name, e in grant.exceptions.items() if chosen.get(name) == Policy.ALLOW}


def _checked(
    access: Access, grant: Grant, tools: Mapping[str, str], exceptions: Mapping[str, str]
) -> dict[str, str]:
    """The policies as they are stored. New exceptions are put on the grant, unsaved."""
    chosen = {name: str(policy).strip().lower() for name, policy in tools.items()}
    covered: dict[str, list[CoveredTool]] = {}
    for tool in covered_tools(access, grant) if chosen else ():
        covered.setdefault(tool.spec.name, []).append(tool)
    for name, reason in exceptions.items():
        if chosen.get(name) != Policy.ALLOW or name not in covered or not grant.connection_id:
            message = "An exception is for a tool that is set to allow, in a connection's grant."
            raise Invalid.field(f"exceptions.{name[:100]}", message)
        grant.exceptions[name] = _exception(access, covered[name][0], reason)
    errors = {
        f"tools.{name[:100]}": [problem]
        for name, policy in chosen.items()
        if (problem := _problem(grant, name, policy, covered.get(name, [])))
    }
    if errors:
        raise Invalid.fields(errors)
    return chosen


@transaction.atomic
def revoke(access: Access, grant: Grant) -> None:
    lock_as_admin(access)
    grant = find(Grant.objects.all(), grant.pk)
    lost = _changes(grant, Grant())
    history.record(access.caller, access.data_set, "grant.revoked", _subject(grant), **lost)
    grant.delete()


def _target(access: Access, pk: int | None, integration_type: str) -> dict[str, Any]:
    connection: Connection | None = None
    type_id: str | None = ""
    if pk is not None and integration_type:
        raise Invalid.field("connection", "Name a connection or an integration type, not both.")
    if pk is not None and not (connection := access.connections().filter(pk=pk).first()):
        raise Invalid.field("connection", "This data set has no such connection.")
    if integration_type and not (type_id := registry().find_type(integration_type)):
        known = ", ".join(sorted(registry().types))
        raise Invalid.field("integration_type", f"There is no such type. Choose from: {known}.")
    return {"connection": connection, "integration_type": type_id}


def _problem(grant: Grant, name: str, policy: str, tools: list[CoveredTool]) -> str | None:
    if policy not in Policy.values:
        return "Choose allow, ask or deny."
    # A provider may have a tool of the same name, which can ask like any other.
    if (own := record_tools.SPECS.get(name)) and (
        any(tool.spec is own for tool in tools) or (grant.covers_everything and not tools)
    ):
        return _CANNOT_ASK if policy == Policy.ASK else None
    # A provider that is down must not cost the grant its policies.
    if not tools and name not in grant.tools:
        return "This grant covers no tool of that name."
    for tool in tools if policy == Policy.ALLOW else ():
        is_excepted = tool.settings and policies.has_exception(grant, tool.settings, tool.spec)
        if not tool.can_run_unattended and not is_excepted:
            return (
                f"On {tool.owner} this tool writes and cannot be undone, so it must ask. "
                "A superuser can record an exception in a grant for that connection."
            )
    return None


def _exception(access: Access, tool: CoveredTool, reason: str) -> dict[str, str]:
    if not access.caller.is_superuser:
        raise Forbidden("Only a superuser can let a write that cannot be undone run unattended.")
    if not reason.strip() or tool.settings is None:
        raise Invalid.field(f"exceptions.{tool.spec.name}", "Give the reason for the exception.")
    return {
        "by": str(access.caller),
        "at": timezone.now().isoformat(),
        "reason": storable(reason.strip()[:500]),
        "pin": policies.pin(tool.settings, tool.spec),
    }
