import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from ...services.storage import vault
from ..base import InstallationCommand

WARNING = (
    "Settings that were saved with the lost key stay unreadable, and must be entered again "
    "for each connection and notification channel. Records, users and API keys are kept."
)


class Command(InstallationCommand):
    help = "Gives up a lost encryption key, so that settings can be saved with a new one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--yes", action="store_true", help="Do not ask for confirmation.")

    def handle(self, *_: Any, yes: bool, **options: Any) -> None:
        if not vault.key_problem():
            self.stdout.write("The encryption key is the right one. Nothing was changed.")
            return
        self.stdout.write(WARNING)
        if not yes and not self._is_confirmed():
            raise CommandError("Nothing was changed. To go ahead, answer yes or pass --yes.")
        vault.reset_key()
        self.stdout.write("The key is reset. Now edit each connection and channel.")

    def _is_confirmed(self) -> bool:
        self.stdout.write("Type yes to reset the key: ", ending="")
        self.stdout.flush()
        return sys.stdin.readline().strip().lower() == "yes"
