"""The only code that runs a tool or an undo. The gate and approvals decide when."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any

from pydantic_core import to_jsonable_python

from ..models import Call
from ..sdk import ToolResult, Undoable
from ..sdk.clients import writing
from ..sdk.errors import may_have_landed
from ..sdk.scrubbing import MASK, Scrubber
from . import loop, provided, vault
from .boundary import failure_of, invoke, one_line
from .live import Live
from .outcomes import Outcome
from .plain import json_text
from .results import shape, shape_blocks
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
    return (await _run(entry, offer, keywords))[0]


async def run_stored(entry: Call, offer: Offer, keywords: dict[str, Any]) -> Outcome:
    """Run a call whose entry is durable and started, and leave its receipt."""

    async def run_and_record() -> Outcome:
        outcome, undoable = await _run(entry, offer, keywords)
        entry.result = outcome.result
        await loop.in_database(_record, entry, offer.live, undoable)
        return outcome

    # A caller that hangs up must not cut a write off halfway.
    return await asyncio.shield(loop.in_background(run_and_record()))


async def undo(entry: Call, live: Live, method: str, token: Any) -> None:
    async def send() -> Any:
        bound = getattr(await live.ready(), method)
        return await invoke(lambda: bound(token), {}, SECONDS)

    await _attempt(entry, live.settings.scrubber, send)
    await loop.in_database(_record, entry, live, None)


def row_of(entry: Call, column: str) -> str:
    return f"call:{entry.pk}:{column}"


async def _run(
    entry: Call, offer: Offer, keywords: dict[str, Any]
) -> tuple[Outcome, Undoable[Any] | None]:
    async def send() -> Any:
        if offer.spec.is_provided:
            given = {"live": offer.live, "name": offer.spec.name, "arguments": keywords}
            return await invoke(provided.call, given, SECONDS)
        return await invoke(getattr(await offer.live.ready(), offer.spec.name), keywords, SECONDS)

    scrubber = offer.live.settings.scrubber
    value = await _attempt(entry, scrubber, send)
    if entry.status != Call.Status.SUCCEEDED:
        return Outcome(entry), None
    undoable = value if isinstance(value, Undoable) and offer.spec.undo_method else None
    value = value.result if isinstance(value, Undoable) else value
    try:
        outcome = _present(entry, value, scrubber)
    except Exception as error:
        # A write has happened all the same, and must not be reported as one to try again.
        entry.status = Call.Status.SUCCEEDED if entry.writes else Call.Status.FAILED
        entry.error_kind, entry.error_message = "internal", failure_of(error, scrubber).message
        outcome = Outcome(entry)
    if entry.status == Call.Status.SUCCEEDED:
        entry.evidence = _evidence(offer, value)
    return outcome, undoable


async def _attempt(entry: Call, scrubber: Scrubber, send: Callable[[], Awaitable[Any]]) -> Any:
    started, token = time.monotonic(), writing.set(entry.writes)
    try:
        value = await send()
    except Exception as error:
        failure, value = failure_of(error, scrubber), None
        entry.status = Call.Status.FAILED
        entry.error_kind, entry.error_message = failure.kind, failure.message
        if entry.writes and may_have_landed(error):
            entry.status = Call.Status.UNKNOWN
            entry.error_message = (
                "The write may or may not have happened, and will not be sent again. "
                f"Look in the other system before repeating it. Cause: {failure.message}"
            )
    else:
        entry.status = Call.Status.SUCCEEDED
    finally:
        writing.reset(token)
    entry.duration_ms = round((time.monotonic() - started) * 1000)
    return value


def _present(entry: Call, value: Any, scrubber: Scrubber) -> Outcome:
    if not isinstance(value, ToolResult):
        result, entry.truncated = shape(value, scrubber)
        is_wanted = entry.via == Call.Via.PYTHON and not entry.truncated
        return Outcome(
            entry, result, value if is_wanted and MASK not in json_text(result) else result
        )
    blocks = value.blocks
    if blocks is None and value.structured is not None:
        text = value.content or value.structured
        blocks = [{"type": "text", "text": text if isinstance(text, str) else json_text(text)}]
    if blocks is None:
        result, entry.truncated = shape(value.content, scrubber)
    else:
        result, entry.truncated = shape_blocks(blocks, value.structured, scrubber)
        entry.has_blocks = True
    if value.is_error:
        said = " ".join(str(b.get("text", "")) for b in blocks) if blocks else value.content
        entry.status, entry.error_kind = Call.Status.FAILED, "http"
        entry.error_message = one_line(said or "The tool reported an error.", scrubber)
    return Outcome(entry, result, result)


def _evidence(offer: Offer, value: Any) -> str:
    scrubber = offer.live.settings.scrubber
    try:
        if offer.spec.options.evidence:
            return one_line(offer.spec.options.evidence(value), scrubber)
    except Exception as error:
        failure_of(error, scrubber)  # A faulty summary must not cost the caller the result.
    return f"{offer.connection.name} answered {offer.spec.name}."


def _record(entry: Call, live: Live, undoable: Undoable[Any] | None) -> None:
    if undoable:
        try:
            kept = {"token": to_jsonable_python(undoable.token), "at": live.settings.addresses}
            entry.encrypted_undo = vault.encrypt(kept, row_of(entry, "undo"))
        except Exception:
            logger.exception("The undo token of call %s could not be stored", entry.pk)
    Call.objects.bulk_update([entry], _RECEIPT)
