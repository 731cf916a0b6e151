from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db import DataError, IntegrityError

from project import database

from ...models import DataSet
from ...services.search import indexer
from ...services.storage import restoring, vault
from ..base import ServiceCommand, file_named

AFTERWARDS = """\
Everyone must sign in again. API keys, passwords and roles are as they were then, so revoke again
what was revoked since. Calls that had not ended are marked unknown, and will not be sent."""
NO_UNDO = """\
Its writes can no longer be undone, because they may have been since. If none was, restore it
again with --replace --keep-undo."""


class Command(ServiceCommand):
    help = "Loads a backup, from SQLite or PostgreSQL, into this installation's database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=file_named, metavar="FILE")
        parser.add_argument(
            "--replace", action="store_true", help="Give up all that this installation holds."
        )
        parser.add_argument(
            "--without-key", action="store_true", help="Go on although its encryption key is lost."
        )
        parser.add_argument(
            "--keep-undo", action="store_true", help="Nothing was undone after the backup was made."
        )

    def handle(self, *_: Any, file: Path, keep_undo: bool, **options: Any) -> None:
        try:
            header = restoring.check(file, without_key=options["without_key"])
            database.migrate()
            with database.exclusively("keys"):
                restoring.restore(file, header, replace=options["replace"], keep_undo=keep_undo)
        except OSError as error:
            raise CommandError(f"{error}. Nothing was changed.") from None
        except (DataError, IntegrityError) as error:
            cause = str(error).partition("\n")[0]  # The rest quotes the row.
            raise CommandError(
                f"The database refused a row: {cause}. Nothing was changed."
            ) from None
        self.stdout.write(f"Restored the backup of {header.made_at:%Y-%m-%d %H:%M} UTC.")
        self.stdout.write(AFTERWARDS)
        if not keep_undo:
            self.stdout.write(NO_UNDO)
        if vault.key_problem():
            self.stderr.write("Its key is missing. If that is lost, run `tidegate reset-key`.")
        self.stdout.write("Building the search index. If you stop this, a worker finishes it.")
        self.stdout.flush()
        for data_set_id in DataSet.objects.values_list("pk", flat=True):
            indexer.catch_up(data_set_id)
        database.checkpoint()
        self.stdout.write("Done.")
