"""Whether a call is allowed, asks or is denied. Nothing but the grants and the tool decides."""

from collections.abc import Iterable

from ...models import Connection, Grant, Policy
from ...sdk.introspection import ToolSpec
from ..connecting.configured import Configured
from ..plain import fingerprint


def covering(grants: Iterable[Grant], connection: Connection) -> list[Grant]:
    """The grants that apply to a connection, the narrowest first."""
    types = list(connection.entry.types) if connection.entry else []
    by_target = {grant.connection_id or grant.integration_type: grant for grant in grants}
    targets: list[int | str] = [connection.pk, *types, ""]
    return [by_target[target] for target in targets if target in by_target]


def decide(grants: list[Grant], settings: Configured, spec: ToolSpec) -> Policy:
    """With no grants, this gives a person's policy."""
    grant = next((grant for grant in grants if spec.name in grant.tools), None)
    chosen = Policy(grant.tools[spec.name]) if grant else None
    if chosen in (Policy.DENY, Policy.ASK):
        return chosen
    if spec.needs_review:
        return Policy.ASK
    if not spec.options.writes:
        return Policy.ALLOW
    # Checked again here: the grant may cover a connection, or a tool, newer than itself.
    if grant and (spec.undo_method or has_exception(grant, settings, spec)):
        return Policy.ALLOW
    return Policy.ASK


def has_exception(grant: Grant, settings: Configured, spec: ToolSpec) -> bool:
    exception = grant.exceptions.get(spec.name)
    return exception is not None and exception["pin"] == pin(settings, spec)


def pin(settings: Configured, spec: ToolSpec) -> str:
    """What a person's decision was about. When this changes, the decision lapses."""
    return fingerprint([settings.target, spec.name, spec.input_schema])
