"""The one way to call a tool: grant, arguments, policy, dispatch, cap, redaction, audit.

The grant is checked by the toolbox, which is the only source of offers.
"""

import time
from dataclasses import dataclass
from typing import Any

from django.utils import timezone
from pydantic import ValidationError

from ..models import Call, Role
from . import audit
from .access import Access
from .boundary import failure_of, invoke, one_line
from .refusals import Invalid
from .results import shape
from .toolbox import Offer
from .validation import messages_by_field

SECONDS = 60
MAX_LOGGED_ARGUMENTS = 10_000


@dataclass(frozen=True)
class Outcome:
    call: Call
    result: Any = None

    def as_json(self) -> dict[str, Any]:
        call = self.call
        error = {"kind": call.error_kind, "message": call.error_message}
        return {
            "id": call.id,
            "status": call.status,
            "result": self.result,
            "error": error if call.error_kind else None,
            "truncated": call.truncated,
            "evidence": call.evidence,
        }


async def call(access: Access, offer: Offer, arguments: Any) -> Outcome:
    if access.caller.user:
        access.require(Role.OPERATOR)
    keywords = _validated(offer, arguments)
    entry = _entry(access, offer, arguments)
    if offer.spec.options.writes:
        entry.status, entry.error_kind = Call.Status.DENIED, "denied"
        entry.error_message = "This tool writes, and writes are refused. Nothing was sent."
        outcome = Outcome(entry)
    else:
        outcome = await _dispatch(entry, offer, keywords)
    audit.record_soon(entry)
    return outcome


def _validated(offer: Offer, arguments: Any) -> dict[str, Any]:
    try:
        return offer.spec.validate(arguments)
    except ValidationError as error:
        raise Invalid.fields(messages_by_field(error, offer.live.settings.scrubber)) from None


def _entry(access: Access, offer: Offer, arguments: Any) -> Call:
    caller = access.caller
    return Call(
        id=audit.new_id(),
        data_set_id=access.data_set.pk,
        created_at=timezone.now(),
        caller=str(caller),
        agent_id=caller.agent.pk if caller.agent else None,
        user_id=caller.user.pk if caller.user else None,
        connection_id=offer.connection.pk,
        connection_name=offer.connection.name,
        tool=offer.spec.name,
        writes=offer.spec.options.writes,
        arguments=shape(arguments, offer.live.settings.scrubber, MAX_LOGGED_ARGUMENTS)[0],
    )


async def _dispatch(entry: Call, offer: Offer, keywords: dict[str, Any]) -> Outcome:
    scrubber, started, result = offer.live.settings.scrubber, time.monotonic(), None
    try:
        integration = offer.live.built or await invoke(offer.live.integration, {}, SECONDS)
        value = await invoke(getattr(integration, offer.spec.name), keywords, SECONDS)
        result, entry.truncated = shape(value, scrubber)
        entry.status, entry.evidence = Call.Status.SUCCEEDED, _evidence(offer, value)
    except Exception as error:
        failure = failure_of(error, scrubber)
        entry.status = Call.Status.FAILED
        entry.error_kind, entry.error_message = failure.kind, failure.message
    entry.duration_ms = round((time.monotonic() - started) * 1000)
    return Outcome(entry, result)


def _evidence(offer: Offer, value: Any) -> str:
    scrubber = offer.live.settings.scrubber
    try:
        if offer.spec.options.evidence:
            return one_line(offer.spec.options.evidence(value), scrubber)
    except Exception as error:
        failure_of(error, scrubber)  # A faulty summary must not cost the caller the result.
    return f"{offer.connection.name} answered {offer.spec.name}."
