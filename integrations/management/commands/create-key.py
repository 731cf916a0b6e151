from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management import CommandError

from ...services.team import key_changes
from ..base import COMMAND_LINE, InstallationCommand, user_named


class Command(InstallationCommand):
    help = "Prints a new API key, which carries the roles of a user."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user", required=True, metavar="NAME")
        parser.add_argument("--name", default="", help="Says where the key is used.")
        parser.add_argument(
            "--expires",
            metavar="WHEN",
            help='A date, or a length of time such as "90 days". Default: never.',
        )
        parser.add_argument(
            "--requests-per-minute", type=int, metavar="N", help="Default: no limit."
        )

    def handle(self, *_: Any, user: str, **options: Any) -> None:
        if not User.objects.exists():
            raise CommandError(
                "There are no users yet. Open the link that `tidegate serve` prints, "
                "or run `tidegate createsuperuser`."
            )
        row, key = key_changes.create(
            COMMAND_LINE,
            user_named("active user", user, User.objects.filter(is_active=True)),
            name=options["name"],
            expires_at=options["expires"],
            requests_per_minute=options["requests_per_minute"],
        )
        self.stdout.write(key)
        if row.expires_at:
            self.stderr.write(f"It expires on {row.expires_at:%Y-%m-%d at %H:%M:%S %Z}.", str)
