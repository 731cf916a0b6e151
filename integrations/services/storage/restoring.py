"""Putting a backup in the place of all that the database holds, in one transaction."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.utils import ConnectionHandler

from ...models import Authorization, Call, Connection, Installation, Invitation, PasswordReset, Run
from .. import revision
from ..refusals import Conflict
from . import archive, backups, formats, rotation, tables, vault


def check(path: Path, *, without_key: bool = False) -> archive.Header:
    """It needs no database, and makes no key."""
    header = archive.check(path)
    missing = [each for each in header.keys if each not in vault.fingerprints()]
    if missing and not without_key:
        place = str(vault.retired_key_file() if vault.fingerprints() else vault.key_file())
        if settings.ENCRYPTION_KEYS:
            place = "the end of TIDEGATE_ENCRYPTION_KEYS"
        raise Conflict(
            f"The backup needs the encryption key with the fingerprint {' and '.join(missing)}. "
            f"Add it to {place}. If it is lost, --without-key restores all but the saved "
            "credentials. Nothing was changed."
        )
    return header


def restore(
    path: Path, header: archive.Header, *, replace: bool = False, keep_undo: bool = False
) -> None:
    """One at a time, after `check`, into a database of the newest format."""
    if not replace:
        _require_empty()
    with _in_newest_format(path, header) as loadable, transaction.atomic():
        if not tables.lock(list(formats.models_at(formats.newest()))):
            raise Conflict("The database is busy, perhaps with a backup. Nothing was changed.")
        if not replace:
            _require_empty()
        archive.load(loadable)
        _drop_work_in_progress()
        if not keep_undo:
            Call.objects.exclude(encrypted_undo="").update(encrypted_undo="")
        Installation.set(epoch=secrets.token_hex(4), setup_token_hash="", worker_seen_at=None)
        if Installation.get().key_fingerprint in vault.fingerprints():
            vault.use_newest_key()
            rotation.reencrypt_all()
        revision.bump()


def _require_empty() -> None:
    if not backups.is_empty():
        raise Conflict(
            "This installation has people or data sets. To give up all that it holds for the "
            "backup's, pass --replace. Nothing was changed."
        )


def _drop_work_in_progress() -> None:
    """Any of it may have been done after the backup was made."""
    Call.objects.filter(status=Call.Status.PENDING).update(
        status=Call.Status.UNKNOWN,
        error_kind="internal",
        error_message="Tidegate was restored from a backup in which this call had not ended. It "
        "may have been sent since, and will not be sent again. Look in the other system before "
        "repeating it.",
        encrypted_arguments="",
    )
    running = Run.objects.filter(status=Run.Status.RUNNING)
    running.update(status=Run.Status.QUEUED, lease="", attempts=0)
    Connection.objects.exclude(renewal_lease="").update(renewal_lease="")
    for used_once in (Authorization, Invitation, PasswordReset):
        used_once.objects.all().delete()


@contextmanager
def _in_newest_format(path: Path, header: archive.Header) -> Iterator[Path]:
    """An older backup is migrated apart, so that the real database never goes back a format."""
    if set(header.migrations) == formats.newest():
        yield path
        return
    folder = Path(settings.DATA_DIR) / "restoring"
    shutil.rmtree(folder, ignore_errors=True)  # What a restore left that was killed.
    folder.mkdir()
    try:
        with _as_the_database(folder / "older.sqlite3"):
            formats.create(set(header.migrations))
            with transaction.atomic():
                archive.load(path)
            formats.migrate()
            backups.back_up(folder / "newest")
        yield folder / "newest"
    finally:
        shutil.rmtree(folder)


@contextmanager
def _as_the_database(file: Path) -> Iterator[None]:
    """For this thread, so that a migration that names no database changes this one too."""
    real, options = connections[DEFAULT_DB_ALIAS], {"init_command": "PRAGMA synchronous=OFF"}
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": file, "OPTIONS": options}
    connections[DEFAULT_DB_ALIAS] = ConnectionHandler({DEFAULT_DB_ALIAS: sqlite})[DEFAULT_DB_ALIAS]
    try:
        yield
    finally:
        connections[DEFAULT_DB_ALIAS].close()
        connections[DEFAULT_DB_ALIAS] = real
