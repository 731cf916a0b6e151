"""The backup file: lines of JSON under gzip, whose checksum shows damage.

A header comes first. Each table has an object that names its columns, then an array for each row.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models.functions import Cast
from pydantic import BaseModel

from ...keyfiles import replacing
from ..refusals import Invalid
from . import formats, tables

# Of the lines. What the tables hold is told by the header's migrations.
LAYOUT = 1

_START = b'{"tidegate_backup":'
_END_OF_TABLE, _END = b"\n", b'"end"\n'
# A session's id signs its holder in.
_LEFT_OUT = {"django_session"}
_ROWS_AT_ONCE = 100
# Both drivers take these as the file has them. JSON is kept as text.
_PLAIN = (models.CharField, models.TextField, models.IntegerField, models.JSONField)


class Header(BaseModel):
    tidegate_backup: int = LAYOUT
    made_at: datetime
    migrations: list[formats.Migration]
    # The fingerprints of the encryption keys that it needs.
    keys: list[str]
    last_ids: dict[str, int]


def write(path: Path, header: Header) -> None:
    """Call it inside a snapshot."""
    with replacing(path) as file, gzip.GzipFile("", "wb", 1, file) as lines:
        lines.write(header.model_dump_json().encode() + b"\n")
        for table, model in sorted(formats.models_at(header.migrations).items()):
            if table not in _LEFT_OUT:
                lines.writelines(_lines_of(model))
        lines.write(_END)


def is_backup(path: Path) -> bool:
    try:
        with gzip.open(path) as lines:
            return lines.read(len(_START)) == _START
    except gzip.BadGzipFile, EOFError, zlib.error:
        return False


def check(path: Path) -> Header:
    """Read all of it, and refuse what this version cannot load."""
    if not is_backup(path):
        raise Invalid(f"{path} is not a file that `tidegate backup` wrote. Nothing was changed.")
    with _reading(path) as lines:
        first = json.loads(lines.readline())
        if first["tidegate_backup"] > LAYOUT:
            raise Invalid(f"A newer Tidegate wrote {path}. Upgrade first. Nothing was changed.")
        header = Header.model_validate(first)
        if unknown := sorted(set(header.migrations) - formats.newest()):
            raise Invalid(
                f"A newer Tidegate wrote {path}, or one with more plug-ins: this one lacks the "
                f"migration {'.'.join(unknown[0])}. Upgrade first. Nothing was changed."
            )
        if _END not in lines or lines.read(1):
            raise EOFError
    return header


def load(path: Path) -> None:
    """Inside a transaction, replace the rows of a database that has the file's format."""
    with _reading(path) as lines:
        header = Header.model_validate_json(lines.readline())
        by_table = formats.models_at(header.migrations)
        tables.empty(list(by_table))
        while (line := lines.readline()) != _END:
            head = json.loads(line)
            fields = {each.column: each for each in _fields_of(by_table[head["table"]])}
            rows = _rows(lines, [fields[column] for column in head["columns"]])
            tables.fill(head["table"], head["columns"], rows)
    tables.continue_after(header.last_ids)


@contextmanager
def _reading(path: Path) -> Iterator[IO[bytes]]:
    try:
        with gzip.open(path) as lines:
            yield lines  # type: ignore[misc]
    except (
        *(gzip.BadGzipFile, EOFError, zlib.error),
        *(ValueError, LookupError, TypeError, ValidationError),
    ):
        raise Invalid(f"{path} is cut short or damaged. Nothing was changed.") from None


def _fields_of(model: type[models.Model]) -> list[Any]:
    return [each for each in model._meta.local_fields if each.concrete and not each.generated]


def _lines_of(model: type[models.Model]) -> Iterator[bytes]:
    fields = _fields_of(model)
    yield _line({"table": model._meta.db_table, "columns": [each.column for each in fields]})
    # As text, JSON's null stays apart from SQL's.
    selected = [
        Cast(each.name, models.TextField()) if isinstance(each, models.JSONField) else each.attname
        for each in fields
    ]
    rows = model._base_manager.order_by("pk").values_list(*selected)
    yield from map(_line, rows.iterator(_ROWS_AT_ONCE))
    yield _END_OF_TABLE


def _line(value: Any) -> bytes:
    return _encoder.encode(value).encode() + b"\n"


def _as_text(value: Any) -> str:
    """As `Field.to_python` reads it."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_as_text)


def _rows(lines: IO[bytes], fields: list[Any]) -> Iterator[list[Any]]:
    typed = [(at, each) for at, each in enumerate(fields) if not isinstance(each, _PLAIN)]
    database = transaction.get_connection()
    for line in takewhile(_END_OF_TABLE.__ne__, lines):
        row = json.loads(line)
        for at, each in typed:
            if row[at] is not None:
                row[at] = each.get_db_prep_save(each.to_python(row[at]), database)
        yield row
