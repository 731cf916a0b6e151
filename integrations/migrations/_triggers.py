"""SQLite drops a table's triggers when a migration rebuilds that table.

So a migration that changes feeds or connections ends with `RESTORE_TRIGGERS`.
"""

from typing import Any

from django.db import migrations

SQLITE_TRIGGERS = [
    """
    CREATE TRIGGER IF NOT EXISTS integrations_search_start AFTER INSERT ON integrations_feed BEGIN
        INSERT INTO integrations_search_progress (data_set_id) VALUES (new.data_set_id);
    END
    """,
    """
    CREATE TRIGGER IF NOT EXISTS integrations_search_stop AFTER DELETE ON integrations_feed BEGIN
        DELETE FROM integrations_search_progress WHERE data_set_id = old.data_set_id;
    END
    """,
    """
    CREATE TRIGGER IF NOT EXISTS integrations_search_forget AFTER DELETE ON integrations_connection BEGIN
        DELETE FROM integrations_search_entry
        WHERE rowid >= old.id << 40 AND rowid < (old.id + 1) << 40;
    END
    """,
]


def _restore(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "sqlite":
        for statement in SQLITE_TRIGGERS:
            editor.execute(statement, None)


RESTORE_TRIGGERS = migrations.RunPython(_restore, migrations.RunPython.noop)
