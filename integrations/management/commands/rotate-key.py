from typing import Any

from django.conf import settings
from django.core.management import CommandError

from project import database

from ...services.storage import rotation, vault
from ..base import InstallationCommand

STEPS = """\
The keys come from TIDEGATE_ENCRYPTION_KEYS, so this command makes none. To change the key:
  1. Make one: openssl rand -base64 48
  2. On every host, set TIDEGATE_ENCRYPTION_KEYS=OLD,NEW and restart.
  3. On every host, set TIDEGATE_ENCRYPTION_KEYS=NEW,OLD and restart.
  4. Run `tidegate rotate-key` with NEW,OLD.
  5. On every host, set TIDEGATE_ENCRYPTION_KEYS=NEW and restart.
Keep the old key for as long as you keep backups that were made with it."""


class Command(InstallationCommand):
    help = "Encrypts every stored secret with a new key, while Tidegate runs."

    def handle(self, *_: Any, **options: Any) -> None:
        try:
            with database.exclusively("keys"):
                outcome = rotation.rotate()
        except OSError as error:
            raise CommandError(f"{error}. No key is lost. Mend that and run this again.") from None
        if outcome.was_interrupted:
            self.stdout.write("Finished a rotation that was interrupted.")
        self.stdout.write(
            f"Re-encrypted {outcome.reencrypted:,} value(s). "
            f"The key in use has the fingerprint {vault.fingerprints()[0]}."
        )
        if outcome.unreadable:
            self.stderr.write("No key opens these values, so they were left as they are:")
            self.stderr.write("\n".join(f"  {place}" for place in outcome.unreadable))
        if settings.ENCRYPTION_KEYS:
            self.stdout.write(STEPS)
        else:
            self.stdout.write(
                f"The new key is in {vault.key_file()}. Copy it to a safe place now.\n"
                f"Earlier keys are in {vault.retired_key_file()}. Only older backups need them."
            )
