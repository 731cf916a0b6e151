"""An event's details, of whatever shape, as lines that a person can read."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class Line(NamedTuple):
    label: str
    value: str
    # What the value was, where the line is a change.
    before: str | None = None


def words(name: str) -> str:
    return name.replace("_", " ").replace(".", " ").capitalize().replace("Oauth", "OAuth")


def lines(details: dict[str, Any]) -> list[Line]:
    return list(_lines((), details)) if details else []


def _lines(path: tuple[str, ...], value: Any) -> Iterator[Line]:
    # Names below the first are data, such as those of tools, so they stay as they are.
    label = " / ".join([words(path[0]), *path[1:]]) if path else "Change"
    if not (isinstance(value, dict) and value):
        yield Line(label, _text(value))
    elif value.keys() == {"before", "after"}:
        yield Line(label, _text(value["after"]), _text(value["before"]))
    else:
        # Sorted, because a database may return keys in any order.
        for name in sorted(value):
            yield from _lines((*path, name), value[name])


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value in (None, "", [], {}):
        return "none"
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_text(value[name])}" for name in sorted(value))
    return str(value)
