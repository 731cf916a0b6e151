from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.contrib.auth.models import User

from ...services.access import Caller
from ...services.team import history, lookup
from ..base import InstallationCommand, unknown


class Command(InstallationCommand, changepassword.Command):
    help = "Set a person's password. This also ends their wait after too many wrong ones."

    def handle(self, *arguments: Any, **options: Any) -> str:
        name, users = options["username"] or "", User.objects.order_by("username")
        if not (user := lookup.named(users, "username", name)):
            raise unknown("user", name, users.values_list("username", flat=True))
        outcome = super().handle(*arguments, **options | {"username": user.username})
        history.record(Caller(User(username="the command line")), None, "password.changed", user)
        return str(outcome)
