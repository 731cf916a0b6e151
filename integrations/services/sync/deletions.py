"""Deleting records softly, holding large losses for a person, restoring, and purging."""

from django.db import connection as database
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from ...models import Connection, Record, Role, Run, Tombstone
from ..access import Access
from ..refusals import Conflict
from ..search import indexer
from ..team import history
from . import change_feed, runs
from .records import readable

PURGED_AT_ONCE = 20_000
BURIED_AT_ONCE = 5000


def settle(run: Run, *, was_complete: bool) -> None:
    """At the end of a run, inside its last commit: delete what is gone, or hold it."""
    source = run.connection
    missing, holding = source.records.filter(missing__gt=0), source.runs.filter(held__gt=0)
    count, holder = missing.count(), holding.first()
    holding.update(held=0)
    if not count:
        return
    if holder and not was_complete:
        # This run cannot say whether the loss is real, so the one that found it keeps it.
        source.runs.filter(pk=holder.pk).update(held=_hold(missing))
        return
    # Measured against the time of the first loss, however many records were added since.
    before = holder.held_of if holder else _live(source) - run.added
    if is_large_loss(source, count, before):
        run.held, run.held_of = _hold(missing), before
    else:
        run.deleted += _delete(missing, run)


def is_large_loss(source: Connection, count: int, before: int | None = None) -> bool:
    is_large = count * 2 > (_live(source) if before is None else before)
    return is_large and source.manager_class.HOLDS_LARGE_LOSSES


def _live(source: Connection) -> int:
    return source.records.filter(deleted_at=None).count()


def _hold(missing: QuerySet[Record]) -> int:
    missing.filter(missing=Record.Missing.PROPOSED).update(missing=Record.Missing.HELD)
    return missing.count()


@transaction.atomic
def confirm(access: Access, run: Run) -> None:
    access.require(Role.OPERATOR)
    runs.lock(run.connection_id)
    if not Run.objects.filter(pk=run.pk, held__gt=0).update(held=0):
        raise Conflict("This run holds no deletions. A later run may have taken them over.")
    held = run.connection.records.filter(missing__gt=0).filter(missing=Record.Missing.HELD)
    deleted, detail = _delete(held, run), f"{access.caller} confirmed the deletions."
    if run.error_kind:
        detail = f"{run.detail} {detail}"
    Run.objects.filter(pk=run.pk).update(deleted=F("deleted") + deleted, detail=detail)
    run.refresh_from_db()
    what = {"records": deleted, "run": run.pk}
    history.record(access.caller, access.data_set, "records.deleted", run.connection, **what)


def restorable(access: Access, *, connection: int | None = None) -> QuerySet[Record]:
    access.require(Role.VIEWER)
    return readable(access, connection).filter(deleted_at__isnull=False)


def restorable_of_run(access: Access, run: Run) -> QuerySet[Record]:
    access.require(Role.VIEWER)
    return Record.objects.filter(deleted_by_run=run.pk, deleted_at__isnull=False)


def restore(access: Access, record: Record) -> int:
    one = restorable(access).filter(pk=record.pk)
    return _restore(access, record.connection_id, one, record=record.pk)


def restore_run(access: Access, run: Run) -> int:
    return _restore(access, run.connection_id, restorable_of_run(access, run), run=run.pk)


@transaction.atomic
def _restore(access: Access, connection_id: int, records: QuerySet[Record], **which: int) -> int:
    access.require(Role.OPERATOR)
    source = runs.lock(connection_id)
    sequence = change_feed.advance(access.data_set.pk)
    if count := records.update(deleted_at=None, deleted_by_run=None, sequence=sequence):
        action = "records.restored"
        history.record(access.caller, access.data_set, action, source, records=count, **which)
        indexer.wake()
    return count


def purge_old() -> None:
    old = Record.objects.filter(deleted_at__lt=timezone.now() - runs.RESTORABLE_FOR)
    if connection_id := old.order_by("deleted_at").values_list("connection_id", flat=True).first():
        with transaction.atomic():
            # Not during a run, which may be about to bring one of them back.
            if not runs.lock(connection_id).runs.filter(status=Run.Status.RUNNING).exists():
                ids = old.filter(connection_id=connection_id).values_list("pk", flat=True)
                _bury(Record.objects.filter(pk__in=list(ids[:PURGED_AT_ONCE])))


def bury_some(source: Connection) -> list[int]:
    """Inside a transaction, on the way to deleting a connection. Gives their ids."""
    ids = list(source.records.values_list("pk", flat=True)[:BURIED_AT_ONCE])
    if ids:
        _bury(Record.objects.filter(pk__in=ids), change_feed.advance(source.data_set_id))
    return ids


def _delete(records: QuerySet[Record], run: Run) -> int:
    return records.update(
        missing=Record.Missing.NO,
        deleted_at=timezone.now(),
        deleted_by_run=run.pk,
        sequence=change_feed.advance(run.connection.data_set_id),
    )


def _bury(records: QuerySet[Record], sequence: int | None = None) -> None:
    """Without a new sequence, a tombstone takes the place of the record's deletion in the feed."""
    columns = ("id", "data_set_id", "connection_id", "external_id", "sequence")
    select, parameters = records.values_list(*columns).query.sql_with_params()
    with database.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {Tombstone._meta.db_table} ({', '.join(columns)}) "
            f"SELECT {', '.join(columns[:-1])}, COALESCE(%s, sequence) FROM ({select}) AS gone",
            [sequence, *parameters],
        )
    records.delete()
