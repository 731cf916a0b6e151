"""The search index and its progress, which no model describes.

Triggers tie both to the feeds and the connections, so they follow however those are deleted.
"""

from typing import Any

from django.db import migrations

from ._triggers import SQLITE_TRIGGERS

PROGRESS = [
    """
    CREATE TABLE integrations_search_progress (
        data_set_id bigint PRIMARY KEY,
        sequence bigint NOT NULL DEFAULT 0,
        record_id bigint NOT NULL DEFAULT 0,
        lease text NOT NULL DEFAULT '',
        lease_expires_at double precision NOT NULL DEFAULT 0
    )
    """,
    "INSERT INTO integrations_search_progress (data_set_id) SELECT data_set_id FROM integrations_feed",
]

CREATE = {
    "sqlite": [
        # The terms come ready-made. This tokenizer splits them at spaces and changes none.
        "CREATE VIRTUAL TABLE integrations_search_entry USING fts5(title, text, tokenize = 'ascii')",
        *SQLITE_TRIGGERS,
    ],
    "postgresql": [
        # Rows of up to a page stay uncompressed, because ranking reads every match.
        """
        CREATE TABLE integrations_search_entry (
            record_id bigint PRIMARY KEY,
            connection_id bigint NOT NULL,
            terms tsvector NOT NULL
        ) WITH (toast_tuple_target = 8160)
        """,
        """
        CREATE INDEX integrations_search_terms ON integrations_search_entry USING gin (terms)
        WITH (gin_pending_list_limit = 32768)
        """,
        """
        CREATE FUNCTION integrations_search_follow() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF TG_OP = 'TRUNCATE' THEN
                TRUNCATE integrations_search_progress, integrations_search_entry;
            ELSIF TG_OP = 'INSERT' THEN
                INSERT INTO integrations_search_progress (data_set_id) VALUES (NEW.data_set_id);
            ELSIF TG_TABLE_NAME = 'integrations_feed' THEN
                DELETE FROM integrations_search_progress WHERE data_set_id = OLD.data_set_id;
            ELSE
                -- The indexer's own lock, so that it is not writing these entries meanwhile.
                PERFORM FROM integrations_search_progress
                WHERE data_set_id = OLD.data_set_id FOR UPDATE;
                DELETE FROM integrations_search_entry WHERE connection_id = OLD.id;
            END IF;
            RETURN NULL;
        END $$
        """,
        "CREATE INDEX integrations_search_connection ON integrations_search_entry (connection_id)",
        """
        CREATE TRIGGER integrations_search_feed AFTER INSERT OR DELETE ON integrations_feed
        FOR EACH ROW EXECUTE FUNCTION integrations_search_follow()
        """,
        """
        CREATE TRIGGER integrations_search_flush AFTER TRUNCATE ON integrations_feed
        EXECUTE FUNCTION integrations_search_follow()
        """,
        """
        CREATE TRIGGER integrations_search_forget AFTER DELETE ON integrations_connection
        FOR EACH ROW EXECUTE FUNCTION integrations_search_follow()
        """,
    ],
}

DROP = {
    "sqlite": [
        f"DROP TRIGGER IF EXISTS integrations_search_{name}" for name in ("start", "stop", "forget")
    ],
    "postgresql": ["DROP FUNCTION integrations_search_follow CASCADE"],
}
DROP_TABLES = ["DROP TABLE integrations_search_entry", "DROP TABLE integrations_search_progress"]


def create(apps: Any, editor: Any) -> None:
    for statement in PROGRESS + CREATE[editor.connection.vendor]:
        editor.execute(statement, None)


def drop(apps: Any, editor: Any) -> None:
    for statement in DROP[editor.connection.vendor] + DROP_TABLES:
        editor.execute(statement, None)


class Migration(migrations.Migration):
    dependencies = [("integrations", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
