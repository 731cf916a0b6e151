"""The audit log as CSV."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from ...models import Call
from ..plain import json_text

COLUMNS = [
    *("id", "created_at", "caller", "via", "connection_name", "tool", "writes", "status"),
    *("decided_by", "is_undone", "duration_ms", "error_kind", "error_message", "evidence"),
    "arguments",
]
_PAGE = 500


def csv_chunks(calls: QuerySet[Call]) -> Iterator[str]:
    """Newest first, a page at a time, so that memory stays flat and no cursor is held open."""
    yield "\ufeff" + _lines([COLUMNS])  # Without the mark, Excel misreads UTF-8.
    newest_first = page = calls.order_by("-pk").values_list(*COLUMNS)
    while rows := list(page[:_PAGE]):
        yield _lines([[*map(_cell, row[:-1]), _cell(json_text(row[-1]))] for row in rows])
        page = newest_first.filter(pk__lt=rows[-1][0])


def _cell(value: Any) -> str:
    text = value.isoformat() if hasattr(value, "isoformat") else str(value)
    # A spreadsheet would run these as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _lines(rows: list[list[str]]) -> str:
    buffer = io.StringIO()
    # All quoted, so that a spreadsheet set to another separator splits no cell.
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(rows)
    return buffer.getvalue()
