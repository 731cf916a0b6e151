from typing import Any

from django.core.management.commands import migrate

from ...services.storage import tables


class Command(migrate.Command):
    def handle(self, *arguments: Any, **options: Any) -> None:
        # SQLite forgets the ids of deleted rows when a migration rebuilds their table.
        last_ids = tables.last_ids()
        try:
            super().handle(*arguments, **options)
        finally:
            tables.continue_after(last_ids)
