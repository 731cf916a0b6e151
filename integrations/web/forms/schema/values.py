"""Between one JSON value and the text that stands for it in an input."""

import json
import math
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from ....sdk.fields import Kind
from ....services.bodies import MAX_NESTING, is_too_deep
from ....services.plain import storable


class Unreadable(Exception):
    """What was typed stands for no JSON value. The message never quotes it."""


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return str(storable(value)) if isinstance(value, str) else as_json(value)


def as_json(value: Any) -> str:
    return "" if value is None else json.dumps(storable(value), indent=2, ensure_ascii=False)


def unix_lines(text: str) -> str:
    """Browsers send every line break as CRLF, which would spoil a pasted key."""
    return re.sub("\r\n?", "\n", text)


def parse(text: str, kind: Kind | None, choices: tuple[Any, ...] = ()) -> Any:
    """Text that is not of its kind stays text, so that validation refuses it in its own words."""
    if kind == "json":
        return _json(text)
    if kind == "choice":
        return next((choice for choice in choices if as_text(choice) == text), text)
    if kind == "boolean":
        return {"true": True, "false": False}.get(text.strip().lower(), text)
    if kind in ("integer", "number"):
        with suppress(ValueError):
            return int(text)
        with suppress(ValueError):
            if math.isfinite(number := float(text)):
                return number
    return text


def _json(text: str) -> Any:
    too_deep = Unreadable(f"This is over the nesting limit of {MAX_NESTING}.")
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise too_deep from None
        raise Unreadable(f"This is not valid JSON: {error}.") from None
    if isinstance(value, dict | list) and is_too_deep(value):
        raise too_deep
    try:
        json.dumps(value, allow_nan=False)  # 1e999 is read as infinity.
    except ValueError:
        raise Unreadable("A number in this is too large.") from None
    return value
