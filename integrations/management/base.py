"""What the commands that work on an existing installation have in common."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError
from django.db.models import QuerySet

from project import database

from ..models import Connection, DataSet
from ..services import access
from ..services.access import Access, Caller
from ..services.refusals import Refusal
from ..services.team import lookup

# Whoever can run commands can read the database and its key, so no role could hold them back.
COMMAND_LINE = Caller(User(username="the command line", is_superuser=True))


class ServiceCommand(BaseCommand):
    def execute(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().execute(*arguments, **options)
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None


class InstallationCommand(ServiceCommand):
    # Django's own checks would import every page.
    requires_system_checks = ["integrations"]

    def execute(self, *arguments: Any, **options: Any) -> Any:
        if problem := database.problem():
            raise CommandError(problem)
        return super().execute(*arguments, **options)


def file_named(text: str) -> Path:
    return Path(text).expanduser().absolute()


def enter(data_set: DataSet) -> Access:
    return access.enter(COMMAND_LINE, data_set.slug)


def user_named(kind: str, name: str, users: QuerySet[User]) -> User:
    if user := lookup.named(users, "username", name):
        return user
    raise _unknown(kind, name, users.order_by("username").values_list("username", flat=True))


def data_set_named(name: str) -> DataSet:
    return _named("data set", name, list(DataSet.objects.order_by("slug")))


def connections_of(data_set: DataSet, name: str | None) -> list[Connection]:
    """The one that is named, or else all."""
    connections = list(data_set.connections.order_by("pk"))
    return connections if name is None else [_named("connection", name, connections)]


def _unknown(kind: str, name: str, choices: Iterable[str]) -> CommandError:
    listed = ", ".join(choices)
    advice = f"Choose from: {listed}." if listed else "There are none yet."
    return CommandError(f"There is no {kind} {name!r}. {advice}")


def _named[Named: (DataSet, Connection)](kind: str, name: str, rows: list[Named]) -> Named:
    found = (
        [row for row in rows if row.slug == name]
        or [row for row in rows if row.name.casefold() == name.casefold()]
        or [row for row in rows if str(row.pk) == name]
    )
    if not found:
        raise _unknown(kind, name, (row.slug for row in rows))
    if len(found) > 1:
        slugs = ", ".join(row.slug for row in found)
        raise CommandError(f"More than one {kind} is called {name!r}. Choose from: {slugs}.")
    return found[0]
