"""The one way to call a tool: grant, arguments, policy, dispatch, cap, redaction, audit.

The grant and the policy come with the offer, of which the toolbox is the only source.
"""

import json
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import ValidationError

from ...models import Call, Policy, Role
from .. import loop, revision
from ..access import Access
from ..boundary import failure_of
from ..plain import fingerprint, to_plain
from ..refusals import Conflict, Invalid
from ..storage import vault
from ..validation import messages_by_field
from . import audit, calls, dispatch
from .outcomes import Outcome
from .results import shape
from .toolbox import Offer

APPROVAL_WAITS = timedelta(hours=24)
MAX_WAITING_PER_CALLER = 500
MAX_LOGGED_ARGUMENTS = 10_000
WRITES_STOPPED = "All writes of this data set are stopped. Nothing was sent."


async def call(
    access: Access, offer: Offer, arguments: Any, via: Call.Via, idempotency_key: str = ""
) -> Outcome:
    if access.caller.user:
        access.require(Role.OPERATOR)
    keywords, scrubber = validated(offer, arguments), offer.live.settings.scrubber
    entry = calls.new(access, offer.connection, offer.spec.name, via)
    entry.writes = offer.spec.options.writes
    if offer.policy == Policy.ALLOW and not entry.writes:
        entry.arguments = shape(offer.spec.masked(arguments), scrubber, MAX_LOGGED_ARGUMENTS)[0]
        outcome = await dispatch.run(entry, offer, keywords)
        audit.record_soon(entry)
        return outcome
    # Whole, because a person decides on exactly these.
    entry.arguments = to_plain(offer.spec.masked(_finite(arguments)), scrubber)[0]
    stored = await loop.in_database(_store, access, entry, offer, arguments, idempotency_key)
    if stored is entry and entry.started_at:
        return await dispatch.run_stored(entry, offer, keywords)
    return Outcome.stored(stored)


def validated(offer: Offer, arguments: Any) -> dict[str, Any]:
    try:
        return offer.spec.validate(arguments)
    except ValidationError as error:
        raise Invalid.fields(messages_by_field(error, offer.live.settings.scrubber)) from None
    except (TypeError, AttributeError, LookupError, ArithmeticError) as error:
        failure = failure_of(error, offer.live.settings.scrubber)
        raise Invalid(f"The tool could not check these arguments. {failure.message}") from None


def _finite(arguments: Any) -> Any:
    try:
        json.dumps(arguments, allow_nan=False)
    except ValueError:
        raise Invalid("A number is too large to be stored and shown as it is.") from None
    return arguments


@transaction.atomic
def _store(access: Access, entry: Call, offer: Offer, arguments: Any, idempotency_key: str) -> Call:
    """Make the entry durable, or give the earlier call that this one repeats."""
    revision.lock()
    calls.settle_overdue(access.data_set.calls.all())
    who = [entry.data_set_id, entry.agent_id, entry.user_id]
    entry.request_hash = fingerprint([entry.connection_id, entry.tool, arguments])
    entry.idempotency_hash = idempotency_key and fingerprint([who, idempotency_key])
    waiting = calls.waiting(access).filter(agent_id=entry.agent_id, user_id=entry.user_id)
    if earlier := _repeated(entry, waiting):
        return earlier
    entry.pin, entry.target = offer.pin, offer.live.settings.shown_addresses
    if entry.writes and access.data_set.writes_stopped:
        entry.status, entry.idempotency_hash = Call.Status.DENIED, ""  # It may be tried again.
        entry.error_kind, entry.error_message = "denied", WRITES_STOPPED
    elif offer.policy == Policy.ALLOW:
        entry.started_at = timezone.now()
        entry.expires_at = entry.started_at + dispatch.LEASE
    elif waiting.count() >= MAX_WAITING_PER_CALLER:
        raise Conflict(
            f"The limit of {MAX_WAITING_PER_CALLER} calls waiting for approval is reached."
        )
    else:
        entry.expires_at = entry.created_at + APPROVAL_WAITS
        entry.encrypted_arguments = vault.encrypt(arguments, entry, "arguments")
    entry.save(force_insert=True)
    return entry


def _repeated(entry: Call, waiting: QuerySet[Call]) -> Call | None:
    if entry.idempotency_hash:
        keyed = Call.objects.filter(idempotency_hash__gt="")  # Worded as the index is.
        earlier = keyed.filter(idempotency_hash=entry.idempotency_hash).first()
        if earlier and earlier.request_hash != entry.request_hash:
            raise Conflict("This Idempotency-Key was already used for a different call.")
        return earlier
    # A model cannot send a key, and often asks again while it waits.
    if entry.via in (Call.Via.MCP, Call.Via.PYTHON):
        return waiting.filter(request_hash=entry.request_hash).first()
    return None
