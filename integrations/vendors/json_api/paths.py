"""Dotted paths into JSON data, such as `data.items` or `authors.0.name`."""

import re
from collections.abc import Callable
from typing import Any

Reader = Callable[[Any], Any]

_STEP = r'"[^"]+"|[^."\[\]*]+'
_PATH = re.compile(rf"(?:{_STEP})(?:\.(?:{_STEP}))*")


def steps_of(path: str) -> list[str]:
    """Raises ValueError. The JSONPath spelling of a plain path is understood too."""
    path = re.sub(r"^\$(?=[.\[]|$)|\[\*?\]$", "", path)
    path = re.sub(r"\[([0-9]+)\]", r".\1", path).removeprefix(".")
    if path and not _PATH.fullmatch(path):
        raise ValueError(
            "Join names with dots, as in data.items or authors.0.name. "
            'Put a name that holds a dot in quotes: "@odata.nextLink".'
        )
    return [step.strip('"') for step in re.findall(_STEP, path)]


def reader(path: str, default: Any = None) -> Reader:
    """A function that gives what is at the path, or `default`. It runs for every item."""
    steps = [(step, int(step) if step.isdecimal() else None) for step in steps_of(path)]
    if len(steps) == 1 and steps[0][1] is None:
        name = steps[0][0]
        return lambda data: data.get(name, default) if type(data) is dict else default

    def read(data: Any) -> Any:
        value = data
        try:
            for name, index in steps:
                value = value[name] if index is None or type(value) is not list else value[index]
        except LookupError, TypeError:
            # A name with a dot in it, typed without quotes.
            return data.get(path, default) if type(data) is dict else default
        return value

    return read


def is_in_any(path: str, items: list[Any] | None) -> bool:
    return any(value is not None for value in map(reader(path), items or []))


def names_in(data: Any) -> str:
    """A hint for someone whose path found nothing."""
    if isinstance(data, dict):
        return f"It has: {', '.join(list(data)[:20]) or 'nothing'}."
    return "It is a list." if isinstance(data, list) else "It is a single value."
