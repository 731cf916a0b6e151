"""An integration's record as the row that is stored."""

import hashlib
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from ...sdk import Record
from ...sdk.scrubbing import Scrubber
from ..plain import storable, to_plain

MAX_ID_LENGTH = 500

_DATETIME = TypeAdapter(datetime)


class Row(NamedTuple):
    title: str
    text: str
    url: str
    updated_at: datetime | None
    data: Any
    content_hash: str


def external_id(given: Any, scrubber: Scrubber) -> str:
    text = "" if given is None else str(given)
    if not 0 < len(text) <= MAX_ID_LENGTH:
        raise ValueError(f"Its id must have 1 to {MAX_ID_LENGTH} characters.")
    cleaned: str = scrubber.content(storable(text))
    if cleaned != text:
        # Two ids that were cleaned to the same text must stay two records.
        return f"{cleaned}#{_digest(text)[:8]}"
    return text


def row_of(record: Record, scrubber: Scrubber) -> Row:
    texts = ["" if part is None else str(part) for part in (record.title, record.text, record.url)]
    updated_at = _moment(record.updated_at)
    (title, text, url, _, data), as_json = to_plain([*texts, updated_at, record.data], scrubber)
    return Row(title, text, url, updated_at, data, _digest(as_json))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _moment(given: Any) -> datetime | None:
    if given is None or given == "":
        return None
    try:
        moment = _DATETIME.validate_python(given)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValidationError, OverflowError):
        raise ValueError("Its updated_at is not an ISO 8601 date or a Unix time.") from None
