"""Compact rows, and lists that say where they were cut."""

import json
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]

# The host cuts at 50,000 characters. Stopping short of that keeps the counts here true.
MAX_CHARACTERS = 48_000
MAX_INNER_ITEMS = 10


def row(**fields: Any) -> Json:
    """Leave out what is absent or empty. Zero and false are facts, and stay."""
    return {name: value for name, value in fields.items() if value not in (None, "", [])}


def inner_list(name: str, items: list[Any]) -> Json:
    """A list within a row. When it is cut, `{name}_total` gives its whole length."""
    if len(items) <= MAX_INNER_ITEMS:
        return {name: items}
    return {name: items[:MAX_INNER_ITEMS], f"{name}_total": len(items)}


def page(
    name: str, rows: Iterable[Json], total: int, offset: int = 0, room: int = MAX_CHARACTERS
) -> Json:
    """As many of `rows` as fit in `room`. They begin at `offset` in a list of `total`."""
    kept: list[Json] = []
    for item in rows:
        room -= len(json.dumps(item, ensure_ascii=False, separators=(",", ":"))) + 1
        if room < 0 and kept:
            break
        kept.append(item)
    end = offset + len(kept)
    is_cut = bool(kept) and end < total
    counts = row(total=total, returned=len(kept), truncated=is_cut)
    return counts | row(next_offset=end if is_cut else None) | {name: kept}


def window(name: str, rows: list[Json], limit: int, offset: int) -> Json:
    return page(name, rows[offset : offset + limit], len(rows), offset)
