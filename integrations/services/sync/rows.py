"""An integration's record as the row that is stored."""

import hashlib
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from ...sdk import Record
from ...sdk.scrubbing import Scrubber
from ..plain import storable, to_plain, to_safe_json

MAX_ID_LENGTH = 500

_DATETIME = TypeAdapter(datetime).validator


class Row(NamedTuple):
    content_hash: str
    version: str
    title: str
    url: str
    text: str
    updated_at: datetime | None
    data: str | None  # as JSON


def external_id(given: Any, scrubber: Scrubber) -> str:
    text = "" if given is None else str(given)
    if not 0 < len(text) <= MAX_ID_LENGTH:
        raise ValueError(f"Its id must have 1 to {MAX_ID_LENGTH} characters.")
    if text.isprintable() and not scrubber.finds(text):
        return text
    cleaned: str = scrubber.content(storable(text))
    # Two ids that were cleaned to the same text must stay two records.
    return text if cleaned == text else f"{cleaned}#{_digest(text)[:8]}"


def row_of(record: Record, scrubber: Scrubber) -> Row:
    """This runs for every record of every listing, so the usual case takes one pass."""
    updated_at = _moment(record.updated_at)
    texts = [_text(record.title), _text(record.url), _text(record.text)]
    head = to_safe_json((texts, updated_at), scrubber)
    if head is None:
        (texts, _), head = to_plain((texts, updated_at), scrubber)
    data = None
    if record.data is not None:
        data = to_safe_json(record.data, scrubber) or to_plain(record.data, scrubber)[1]
    version = storable(str(record.version)) if record.version else ""
    title, url, text = texts
    return Row(_digest(f"{head}{data}"), version, title, url, text, updated_at, data)


def _text(given: Any) -> str:
    return "" if given is None else str(given)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _moment(given: Any) -> datetime | None:
    if given is None or given == "":
        return None
    try:
        moment: datetime = _DATETIME.validate_python(given)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValidationError, OverflowError):
        raise ValueError("Its updated_at is not an ISO 8601 date or a Unix time.") from None
