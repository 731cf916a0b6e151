from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from ...services.storage import backups, vault
from ..base import ServiceCommand, file_named


class Command(ServiceCommand):
    help = "Writes all that the database holds to a file, while Tidegate runs. It holds no key."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=file_named, metavar="FILE")

    def handle(self, *_: Any, file: Path, **options: Any) -> None:
        try:
            header = backups.back_up(file)
        except OSError as error:
            raise CommandError(f"{file} cannot be written: {error.strerror}.") from None
        self.stdout.write(f"Wrote {file} ({file.stat().st_size:,} bytes). It holds no key.")
        for fingerprint in header.keys:
            self.stdout.write(
                f"Restoring it needs the encryption key with the fingerprint {fingerprint}, "
                f"which is {_place_of(fingerprint)}."
            )
        self.stdout.write("Keep a copy of the key, apart from the backup.")


def _place_of(fingerprint: str) -> str:
    if fingerprint not in vault.fingerprints():
        return "NOT among this command's keys"
    if vault.is_retired(fingerprint):
        return f"in {vault.retired_key_file()}"
    return "in TIDEGATE_ENCRYPTION_KEYS" if settings.ENCRYPTION_KEYS else f"in {vault.key_file()}"
