"""The stored format, which is the set of migrations that have been applied."""

from collections.abc import Iterable

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

# An app's label and a migration's name.
Migration = tuple[str, str]


def applied() -> set[Migration]:
    """Without those of apps that are no longer installed."""
    loader = MigrationLoader(connection)
    known, apps = set(loader.graph.nodes), loader.migrated_apps
    replaced = {old for each in loader.replacements.values() for old in each.replaces} - known
    return {each for each in loader.applied_migrations if each[0] in apps} - replaced


def newest() -> set[Migration]:
    return set(MigrationLoader(None).graph.nodes)


def models_at(migrations: Iterable[Migration]) -> dict[str, type[Model]]:
    """The models as they were in that format, by table."""
    state = MigrationLoader(None).project_state(list(migrations))
    return {
        model._meta.db_table: model
        for model in state.apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy
    }


def create(migrations: set[Migration]) -> None:
    """Give an empty database that format."""
    executor = MigrationExecutor(connection)
    last_of_each_app = {
        each
        for each in migrations
        if not any(
            child.key in migrations and child.key[0] == each[0]
            for child in executor.loader.graph.node_map[each].children
        )
    }
    executor.migrate(sorted(last_of_each_app))


def migrate() -> None:
    call_command("migrate", interactive=False, verbosity=0)
