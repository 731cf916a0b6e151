"""Backing up a live installation, in whichever format its database has."""

from pathlib import Path

from django.contrib.auth.models import User
from django.db import connection
from django.db.models.functions import Left
from django.utils import timezone

from ...models import DataSet, Installation
from ...models.sealed import PREFIX
from ..refusals import Conflict, Invalid
from . import archive, formats, tables, vault


def back_up(path: Path) -> archive.Header:
    is_taken = path.exists() and not (path.is_file() and path.stat().st_size == 0)
    if is_taken and not (path.is_file() and archive.is_backup(path)):
        raise Invalid(f"{path} exists and is not a backup. Name another file.")
    if Installation._meta.db_table not in connection.introspection.table_names():
        raise Conflict(
            "This database holds no installation. Give the command the same TIDEGATE_ variables "
            "as the server."
        )
    # After a loss, `serve` starts empty, and the nightly backup must not replace the last good one.
    if is_taken and is_empty():
        raise Conflict(
            f"This installation has no people or data sets, so {path} was not replaced. If its "
            "data was lost, restore that file."
        )
    with tables.snapshot():
        migrations = formats.applied()
        if migrations - formats.newest():
            raise Conflict("A newer Tidegate has migrated this database. Back it up with that one.")
        header = archive.Header(
            made_at=timezone.now(),
            migrations=sorted(migrations),
            keys=_keys_needed(migrations),
            last_ids=tables.last_ids(),
        )
        archive.write(path, header)
    return header


def is_empty() -> bool:
    return not (User.objects.exists() or DataSet.objects.exists())


def _keys_needed(migrations: set[formats.Migration]) -> list[str]:
    """Not those that were given up as lost, or the backup could never be restored."""
    recorded = set(Installation.objects.values_list("key_fingerprint", flat=True)) - {""}
    by_prefix = {vault.prefix_of(each): each for each in vault.fingerprints()}
    length = max(map(len, by_prefix), default=1)
    used = {
        prefix
        for model in formats.models_at(migrations).values()
        for each in model._meta.concrete_fields
        if each.name.startswith(PREFIX)
        for prefix in model._base_manager.values_list(Left(each.name, length), flat=True).distinct()
    }
    return sorted(recorded | {by_prefix[prefix] for prefix in used & by_prefix.keys()})
