from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management import CommandError

from ...services.team import keys
from ..base import InstallationCommand, unknown


class Command(InstallationCommand):
    help = "Prints a new API key, which carries the roles of a user."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user", required=True, metavar="NAME")

    def handle(self, *_: Any, user: str, **options: Any) -> None:
        if not User.objects.exists():
            raise CommandError(
                "There are no users yet. Open the link that `tidegate serve` prints, "
                "or run `tidegate createsuperuser`."
            )
        active = User.objects.filter(is_active=True).order_by("username")
        owner = active.filter(username=user).first()
        if owner is None:
            raise unknown("active user", user, active.values_list("username", flat=True))
        self.stdout.write(keys.issue(owner)[1])
