"""The only code that runs a tool or an undo. The gate and approvals decide when."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import InterfaceError, OperationalError, transaction
from pydantic_core import to_jsonable_python

from ...models import Call, Connection
from ...sdk import Undoable
from ...sdk.clients import calling_a_tool
from ...sdk.errors import may_have_landed
from .. import loop
from ..boundary import failure_of, invoke
from ..connecting.live import Live
from ..storage import vault
from . import provided
from .answers import Answer, answer_of
from .outcomes import Outcome
from .slots import Slot
from .toolbox import Offer

logger = logging.getLogger(__name__)

SECONDS = 60
# After this, whoever started a stored call is taken to have died.
LEASE = timedelta(seconds=SECONDS + 30)

_RECEIPT = [
    *("status", "duration_ms", "error_kind", "error_message", "evidence", "truncated"),
    *("result", "has_blocks", "encrypted_undo"),
]


async def run(entry: Call, offer: Offer, keywords: dict[str, Any]) -> Outcome:
    """Fill in the entry with what happened. Storing it is up to the caller."""
    return Outcome(entry, (await _run(entry, offer, keywords)).result)


async def run_stored(entry: Call, offer: Offer, keywords: dict[str, Any]) -> Outcome:
    """Run a call whose entry is durable and started, and leave its receipt."""

    async def run_and_record() -> Outcome:
        answer = await _run(entry, offer, keywords)
        entry.result = answer.result
        await _record_patiently(entry, offer.live, answer.undoable)
        return Outcome.stored(entry)

    # A caller that hangs up must not cut a write off halfway.
    return await asyncio.shield(loop.in_background(run_and_record()))


async def undo(entry: Call, connection: Connection, live: Live, method: str, token: Any) -> None:
    async def send() -> Any:
        async with Slot(connection) as slot:
            bound = getattr(await live.ready(), method)
            return await invoke(lambda: bound(token), {}, SECONDS, on_thread=slot.keep_for)

    await _attempt(entry, live, send)
    await _record_patiently(entry, live, None)


async def _run(entry: Call, offer: Offer, keywords: dict[str, Any]) -> Answer:
    async def send() -> Any:
        async with Slot(offer.connection) as slot:
            method: Callable[..., Any] = provided.call
            given = {"live": offer.live, "spec": offer.spec, "arguments": keywords}
            if not offer.spec.is_provided:
                method, given = getattr(await offer.live.ready(), offer.spec.name), keywords
            return await invoke(method, given, SECONDS, partial(answer_of, offer), slot.keep_for)

    answer = await _attempt(entry, offer.live, send) or Answer(None, False)
    entry.truncated, entry.has_blocks = answer.truncated, answer.has_blocks
    entry.evidence = answer.evidence
    if answer.error:
        entry.status, entry.error_kind, entry.error_message = (
            Call.Status.FAILED,
            "http",
            answer.error,
        )
    return answer


async def _attempt(entry: Call, live: Live, send: Callable[[], Awaitable[Any]]) -> Any:
    started = time.monotonic()
    with calling_a_tool(writes=entry.writes) as accepted:
        try:
            value, entry.status = await send(), Call.Status.SUCCEEDED
        except Exception as error:
            failure, value = failure_of(error, live.settings.scrubber), None
            live.settings.note(error)
            entry.status = Call.Status.FAILED
            entry.error_kind, entry.error_message = failure.kind, failure.message
            if entry.writes and may_have_landed(error, after_accepted_request=bool(accepted)):
                entry.status = Call.Status.UNKNOWN
                entry.error_message = (
                    "The write may or may not have happened, and will not be sent again. "
                    f"Look in the other system before repeating it. Cause: {failure.message}"
                )
    entry.duration_ms = round((time.monotonic() - started) * 1000)
    return value


async def _record_patiently(entry: Call, live: Live, undoable: Undoable[Any] | None) -> None:
    """Only this process knows the outcome, so it waits out a database that is restarting."""
    deadline = time.monotonic() + LEASE.total_seconds()
    while True:
        try:
            return await loop.in_database(_record, entry, live, undoable)
        except InterfaceError, OperationalError:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(0.5)


@transaction.atomic
def _record(entry: Call, live: Live, undoable: Undoable[Any] | None) -> None:
    if undoable:
        try:
            kept = {"token": to_jsonable_python(undoable.token), "at": live.settings.destinations}
            entry.encrypted_undo = vault.encrypt(kept, entry, "undo")
        except Exception:
            logger.exception("The undo token of call %s could not be stored", entry.pk)
    Call.objects.bulk_update([entry], _RECEIPT)
    if entry.undo_of and entry.status == Call.Status.SUCCEEDED:
        Call.objects.filter(pk=entry.undo_of).update(is_undone=True, encrypted_undo="")
