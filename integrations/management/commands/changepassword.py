from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.contrib.auth.models import User

from ...services.team import history
from ..base import COMMAND_LINE, InstallationCommand, user_named


class Command(InstallationCommand, changepassword.Command):
    help = "Set a person's password. This also ends their wait after too many wrong ones."

    def handle(self, *arguments: Any, **options: Any) -> str:
        user = user_named("user", options["username"] or "", User.objects.all())
        outcome = super().handle(*arguments, **options | {"username": user.username})
        history.record(COMMAND_LINE, None, "password.changed", user)
        return str(outcome)
