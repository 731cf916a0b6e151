"""Entries of the audit log: making, finding, expiring and waiting for them."""

import asyncio
import time
import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Func, QuerySet, TextField, Value
from django.db.models.base import ModelState
from django.utils import timezone

from ...models import Call, Connection, DataSet
from ...models.calls import TOOL_KEY
from .. import loop
from ..access import Access, Caller, find, visible_data_sets
from ..plain import storable
from . import audit

MAX_WAIT_SECONDS = 55
_POLL_SECONDS = 0.2
_BLANK = vars(Call(status=Call.Status.PENDING))


def new(access: Access, connection: Connection | None, tool: str, via: Call.Via) -> Call:
    caller = access.caller
    # As unpickling does it, because the constructor would take a twentieth of a call's time.
    call = Call.__new__(Call)
    vars(call).update(
        _BLANK,
        _state=ModelState(),
        id=uuid.uuid7(),
        data_set_id=access.data_set.pk,
        created_at=timezone.now(),
        caller=str(caller),
        via=via,
        agent_id=caller.agent.pk if caller.agent else None,
        user_id=caller.user.pk if caller.user else None,
        key_id=caller.key_id,
        connection_id=connection.pk if connection else None,
        connection_name=connection.name if connection else "Tidegate",
        tool=tool,
    )
    return call


def listed(
    access: Access,
    *,
    agent: int | None = None,
    connection: int | None = None,
    tool: str = "",
    status: str = "",
    writes: bool | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[Call]:
    """A person sees every call, an agent its own. Ids sort by time."""
    audit.flush()
    calls = _visible(access)
    settle_overdue(calls)
    if access.caller.agent:
        agent = agent or access.caller.agent.pk
    if tool := storable(tool.strip()):
        key = Func(Value(tool), template=TOOL_KEY, output_field=TextField())
        calls = calls.alias(tool_key=Func("tool", template=TOOL_KEY))
        calls = calls.filter(tool__iexact=tool, tool_key=key)
    # What seems said twice is an index's condition.
    calls = calls.exclude(agent_id=0) if agent else calls
    calls = calls.exclude(connection_id=0) if connection else calls
    if status and status != Call.Status.SUCCEEDED:
        calls = calls.exclude(status=Call.Status.SUCCEEDED)
    filters = {
        "agent_id": agent,
        "connection_id": connection,
        "status": status or None,
        "writes": writes,
        "pk__gte": since and audit.first_id_at(since),
        "pk__lt": until and audit.first_id_at(until),
    }
    return calls.filter(**{name: value for name, value in filters.items() if value is not None})


def waiting(access: Access) -> QuerySet[Call]:
    """The calls that a person has yet to decide."""
    return _unstarted(_visible(access)).filter(expires_at__gt=timezone.now())


def data_set_of(caller: Caller, pk: Any) -> DataSet:
    audit.flush()
    visible = Call.objects.filter(data_set__in=visible_data_sets(caller))
    return find(visible.only("data_set"), pk).data_set


def undo_of(call: Call) -> Call | None:
    """The undo that was sent for a call, unless it failed."""
    sent = Call.objects.filter(undo_of__isnull=False).exclude(status=Call.Status.FAILED)
    return sent.filter(undo_of=call.pk).first()  # Worded as the index is.


async def wait(access: Access, pk: Any, seconds: float) -> Call:
    """The call, as soon as it is no longer pending or the time is up."""
    deadline = time.monotonic() + min(seconds, MAX_WAIT_SECONDS)
    while True:
        call = await loop.in_database(lambda: find(listed(access), pk))
        if call.status != Call.Status.PENDING or time.monotonic() >= deadline:
            return call
        await asyncio.sleep(_POLL_SECONDS)


def close(calls: QuerySet[Call], status: Call.Status, reason: str, by: str = "") -> int:
    """End those that have not started. Gives how many that was."""
    return _unstarted(calls).update(
        status=status,
        error_kind=status,
        error_message=reason,
        decided_by=by,
        encrypted_arguments="",
    )


def expire_waiting(connection: Connection, why: str, tools: Sequence[str] | None = None) -> None:
    calls = Call.objects.filter(data_set_id=connection.data_set_id, connection_id=connection.pk)
    calls = calls if tools is None else calls.filter(tool__in=tools)
    close(calls, Call.Status.EXPIRED, f"{why} Nothing was sent.")


def settle_overdue(calls: QuerySet[Call]) -> None:
    overdue = calls.filter(status=Call.Status.PENDING, expires_at__lt=timezone.now())
    if overdue.exists():
        close(overdue, Call.Status.EXPIRED, "Nobody answered in time. Nothing was sent.")
        overdue.update(
            status=Call.Status.UNKNOWN,
            error_kind="internal",
            error_message="Tidegate stopped while this was being sent, and will not send it "
            "again. Look in the other system before repeating it.",
        )


def _visible(access: Access) -> QuerySet[Call]:
    calls = access.data_set.calls.all()
    return calls.filter(agent_id=access.caller.agent.pk) if access.caller.agent else calls


def _unstarted(calls: QuerySet[Call]) -> QuerySet[Call]:
    return calls.filter(status=Call.Status.PENDING, started_at=None)
