"""Testing a connection, saved or not."""

from dataclasses import dataclass

from django.utils import timezone

from ...models import Connection, Role
from ...sdk import IntegrationError
from .. import loop
from ..access import Access
from ..boundary import failure_of, invoke, one_line
from ..calling import catalogues
from . import configured, connections
from .configured import Configured

SECONDS = 20


@dataclass(frozen=True)
class Verdict:
    ok: bool
    detail: str
    kind: str | None = None


def verify_draft(draft: Configured) -> Verdict:
    return loop.run(_probe(draft))


def verify(access: Access, connection: Connection) -> Verdict:
    access.require(Role.OPERATOR)
    try:
        loaded = configured.load(connection)
    except IntegrationError as error:
        verdict = Verdict(False, error.message, error.kind)
    else:
        if (verdict := verify_draft(loaded)).ok:
            connections.after_passing_test(connection, loaded)
            catalogues.refresh_and_wait_briefly(connection)
    remember(connection, verdict)
    return verdict


def remember(connection: Connection, verdict: Verdict) -> None:
    connection.checked_at = timezone.now()
    connection.check_kind, connection.check_detail = verdict.kind or "", verdict.detail
    # Not save(): this must not make every process drop what the gate has in memory.
    Connection.objects.bulk_update([connection], ["checked_at", "check_kind", "check_detail"])


async def _probe(draft: Configured) -> Verdict:
    built = None
    try:
        if draft.awaits_connect:
            raise IntegrationError("auth", "It is not connected yet. Press Connect.")
        built = await invoke(draft.build, {}, SECONDS)
        line = await invoke(built.verify, {}, SECONDS)
        if line is False:
            raise IntegrationError("config", "The test failed. Check the settings.")
    except Exception as error:
        failure = failure_of(error, draft.scrubber)
        return Verdict(False, failure.message, failure.kind)
    finally:
        await draft.close(built)
    return Verdict(True, "Connected." if line in (None, True) else one_line(line, draft.scrubber))
