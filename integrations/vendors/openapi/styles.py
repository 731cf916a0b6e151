"""Values written in the styles that OpenAPI defines for paths, queries, headers and forms."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from integrations.sdk import NotSentError

from .plans import Slot

Escape = Callable[[str], str]

_DELIMITERS = {"spaceDelimited": " ", "tabDelimited": "\t", "pipeDelimited": "|"}
_SEPARATOR = re.compile(r"[/\\]")


def refused(message: str) -> NotSentError:
    return NotSentError("invalid_arguments", message)


def escaped(text: str) -> str:
    return quote(text, safe="")


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def as_text(value: Any) -> str:
    if type(value) is int:  # Most ids are, and JSON would take far longer.
        return str(value)
    if isinstance(value, str):
        return value
    # JSON Schema takes 3.0 for an integer, but few servers do.
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return "" if value is None else as_json(int(value) if is_whole else value)


def for_path(slot: Slot, value: Any) -> str:
    def checked(text: str) -> str:
        # Escaping is not enough for these: some proxies decode a path before they tidy it.
        if "." in text and not {".", ".."}.isdisjoint(_SEPARATOR.split(text)):
            raise refused(f"{slot.name} cannot have . or .. as a part of the path.")
        return escaped(text)

    if slot.style == "matrix":
        text = "".join(f";{name}={item}" for name, item in pairs(slot, value, checked))
    elif slot.style == "label":
        text = "." + _joined(slot, value, checked, "." if slot.explode else ",")
    else:
        text = _joined(slot, value, checked, _delimiter(slot, escaped))
    if not text:
        raise refused(f"{slot.name} is part of the path, so it cannot be empty.")
    return text


def for_header(slot: Slot, value: Any) -> str:
    text = _joined(slot, value, str, _delimiter(slot, str))
    if not (text.isascii() and text.replace("\t", " ").isprintable()):
        raise refused(f"{slot.name} is sent as a header, so it must be one line of ASCII text.")
    return text.strip()


def pairs(slot: Slot, value: Any, escape: Escape) -> Iterator[tuple[str, str]]:
    """Names and values for a query or a form."""
    name = slot.name
    if slot.style == "deepObject":
        yield from ((escape(key), escape(text)) for key, text in _bracketed(name, value))
    elif slot.style == "json" or (slot.style == "auto" and isinstance(value, dict)):
        yield escape(name), escape(as_json(value))
    elif slot.explode and isinstance(value, list):
        yield from ((escape(name), escape(as_text(item))) for item in value)
    elif slot.explode and isinstance(value, dict):
        for key, item in value.items():
            for each in item if isinstance(item, list) else [item]:
                yield escape(key), escape(as_text(each))
    else:
        yield escape(name), _joined(slot, value, escape, _delimiter(slot, escape))


def _delimiter(slot: Slot, escape: Escape) -> str:
    return escape(_DELIMITERS[slot.style]) if slot.style in _DELIMITERS else ","


def _joined(slot: Slot, value: Any, escape: Escape, delimiter: str) -> str:
    if slot.style == "json":
        return escape(as_json(value))
    if isinstance(value, list):
        return delimiter.join(escape(as_text(item)) for item in value)
    if isinstance(value, dict):
        between = "=" if slot.explode else delimiter
        return delimiter.join(escape(k) + between + escape(as_text(v)) for k, v in value.items())
    return escape(as_text(value))


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", item)
    else:
        yield name, as_text(value)
