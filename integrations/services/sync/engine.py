"""Taking runs from the queue and passing each through its type's manager."""

import logging
from typing import Any

from django.db.models import F
from django.utils import timezone

from ...models import Connection, Run
from ...sdk import IntegrationError
from .. import configured, loop, vault
from ..boundary import Failure, failure_of
from ..configured import Configured
from ..stored import row_of
from .lease import Interrupted, Lease
from .store import Store, stopping

logger = logging.getLogger(__name__)

_held: set[Lease] = set()


def work_through_queue() -> None:
    while not stopping.is_set() and (lease := Lease.take_next()):
        execute(lease)


def execute(lease: Lease) -> None:
    run = lease.run
    _held.add(lease)
    try:
        with lease.kept_alive():
            status, kind, detail = _attempt(lease)
    except Interrupted:
        _hand_back(lease)
        return
    finally:
        _held.discard(lease)
    lease.release(status, error_kind=kind, detail=detail, finished_at=timezone.now())
    logger.info("%s of %r ended as %s. %s", run, run.connection.name, status, detail)


def hand_back_runs() -> None:
    """Before the process ends: a run that waits for a silent source cannot do this itself."""
    for lease in _held.copy():
        _hand_back(lease)


def _hand_back(lease: Lease) -> None:
    # If the run was cancelled or taken over, the lease is gone and this changes nothing.
    lease.release(Run.Status.QUEUED, attempts=F("attempts") - 1)


def _attempt(lease: Lease) -> tuple[Run.Status, str, str]:
    run = lease.run
    try:
        source = configured.load(run.connection)
    except IntegrationError as error:
        return Run.Status.FAILED, error.kind, error.message
    store = Store(lease, source.scrubber)
    if failure := _sync(run, source, store):
        return Run.Status.FAILED, failure.kind, failure.message
    if run.held:
        detail = (
            f"{run.held} records are no longer listed, which is more than half. "
            "They are kept until a person confirms."
        )
    else:
        detail = store.gap or (f"{run.skipped} item(s) could not be read." if run.skipped else "")
    return Run.Status.PARTIAL if detail else Run.Status.SUCCEEDED, "", detail


def _sync(run: Run, source: Configured, store: Store) -> Failure | None:
    try:
        if source.entry.manager is None:
            raise IntegrationError("config", "This integration no longer syncs.")
        integration = source.build()
        integration.cursor = cursor = None if run.full else _saved_cursor(run.connection)
        manager = source.entry.manager.__new__(source.entry.manager)
        manager.data_set_id, manager.connection_id = run.connection.data_set_id, run.connection_id
        manager.store = store.store
        source.entry.manager.__init__(manager)
        try:
            manager.sync(integration)
        finally:
            store.flush()  # What arrived before a failure is still good.
        if cursor is None and store.was_used and not store.gap:
            store.delete_unseen()
    except (Exception, SystemExit) as error:
        return failure_of(error, source.scrubber)
    finally:
        loop.run(source.clients.aclose())
    return None


def _saved_cursor(connection: Connection) -> Any:
    try:
        return vault.decrypt(connection.encrypted_cursor, row_of(connection, "cursor"))
    except vault.Unreadable:
        return None  # There is none yet, or its key is lost: list from the beginning.
