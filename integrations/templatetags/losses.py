"""What a confirmation has to say will be lost, counted."""

from django import template
from django.template.defaultfilters import pluralize

from ..models import Agent, ApiKey, Connection, Grant
from ..services.access import Access
from ..services.calling import calls
from ..services.sync import deletions, records

register = template.Library()


@register.simple_tag
def losses_of_connection(access: Access, connection: Connection) -> list[str]:
    return _counted(
        ("record", records.listed(access, connection=connection.pk).count()),
        ("deleted record", deletions.restorable(access, connection=connection.pk).count()),
        ("run", connection.runs.count()),
        ("finding", connection.findings.count()),
        ("grant", Grant.objects.filter(connection=connection).count()),
    )


@register.simple_tag
def losses_of_agent(agent: Agent) -> list[str]:
    return _counted(("working key", agent.working_keys), ("grant", len(agent.grants.all())))


@register.simple_tag
def waiting_calls(access: Access, owner: Agent | Connection) -> str:
    """Empty if there are none."""
    column = "agent_id" if isinstance(owner, Agent) else "connection_id"
    count = calls.waiting(access).filter(**{column: owner.pk}).count()
    return "".join(_counted(("waiting call", count)))


@register.filter
def revoking_key(key: ApiKey) -> str:
    question = f"Revoke the key {key}? Whatever uses it stops working at once."
    count = vars(key).get("waiting_calls")
    if count is None:
        return f"{question} Its waiting calls can no longer be approved."
    if waiting := _counted(("waiting call", count)):
        return f"{question} Its {waiting[0]} can no longer be approved."
    return question


@register.filter
def revoking_grant(grant: Grant) -> str:
    question = f"Revoke the grant of {grant.agent} on {grant}?"
    if lost := _counted(("policy", len(grant.tools)), ("exception", len(grant.exceptions))):
        question += f" You lose its {' and '.join(lost)}, so what it denies may be allowed."
    return f"{question} From its next call, the agent has only what its other grants give."


def _counted(*things: tuple[str, int]) -> list[str]:
    return [f"{count:,} {_plural(name, count)}" for name, count in things if count]


def _plural(name: str, count: int) -> str:
    return f"polic{pluralize(count, 'y,ies')}" if name == "policy" else name + pluralize(count)
