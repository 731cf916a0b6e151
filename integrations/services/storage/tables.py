"""Whole tables of either database: reading them at one moment, emptying and filling them."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.core.management.color import no_style
from django.db import OperationalError, connection, transaction

PATIENCE_SECONDS = 60


@contextmanager
def snapshot() -> Iterator[None]:
    """A transaction that sees one moment, and that no writer waits for."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            # Before the moment is chosen: to an earlier one, restored tables look empty.
            cursor.execute("LOCK integrations_installation IN ACCESS SHARE MODE")
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")  # Django's transactions take the write lock.
        try:
            yield
        finally:
            connection.connection.rollback()


def lock(tables: Sequence[str]) -> bool:
    """Keep everyone else out until the transaction ends. On SQLite, beginning it did that."""
    if connection.vendor != "postgresql":
        return True
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                # Let go before PostgreSQL would end someone's transaction for a deadlock.
                cursor.execute("SET LOCAL statement_timeout = '500ms'")
                cursor.execute(f"LOCK {_quoted(tables)}")
                cursor.execute("SET LOCAL statement_timeout = 0")
                return True
        except OperationalError:
            time.sleep(0.1)
    return False


def empty(tables: Sequence[str]) -> None:
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))


def fill(table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """On the driver's own cursor, because Django's would keep every row in memory."""
    target = f"{_quoted([table])} ({_quoted(columns)})"
    with connection.wrap_database_errors, connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            cursor.execute(f"ANALYZE {_quoted([table])}")
        else:
            marks = ", ".join("?" * len(columns))
            connection.connection.executemany(f"INSERT INTO {target} VALUES ({marks})", rows)


def last_ids() -> dict[str, int]:
    """The highest id that each table has given out. Its row may be gone, but others name it."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "SELECT relname, pg_sequence_last_value(objid) FROM pg_depend "
                "JOIN pg_sequence ON seqrelid = objid JOIN pg_class ON pg_class.oid = refobjid "
                "WHERE classid = 'pg_class'::regclass AND refclassid = classid "
                "AND pg_table_is_visible(refobjid) AND has_sequence_privilege(seqrelid, 'USAGE')"
            )
        elif connection.introspection.table_names(cursor):
            cursor.execute("SELECT name, seq FROM sqlite_sequence")
        return {table: last for table, last in cursor.fetchall() if last}


def continue_after(wanted: dict[str, int]) -> None:
    """Let these tables give out only higher ids. None goes back."""
    current, existing = last_ids(), connection.introspection.table_names()
    with connection.cursor() as cursor:
        for table, last in wanted.items():
            if table not in existing or last <= current.get(table, 0):
                continue
            if connection.vendor == "postgresql":
                column = connection.introspection.get_primary_key_column(cursor, table)
                sequence = "pg_get_serial_sequence(%s, %s)"
                cursor.execute(f"SELECT setval({sequence}, %s)", [_quoted([table]), column, last])
            else:
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(connection.ops.quote_name, names))
