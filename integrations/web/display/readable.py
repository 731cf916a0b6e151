"""Data from agents and other systems, laid out so that a person sees all that it holds."""

import difflib
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

MAX_PARTS = 200

_BEYOND_ASCII = re.compile(r"[^\n\t -~]")
# Python calls these printable, yet they leave no mark: fillers, joiners and variation selectors.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\U000e0100-\U000e01ef]"
)


class Part(NamedTuple):
    path: tuple[str, ...]
    text: str
    is_json: bool


def visible(text: str) -> SafeString:
    """HTML in which each character that would hide, or reorder others, is its code point."""
    return mark_safe(_BEYOND_ASCII.sub(_marked, escape(text)))


def _marked(match: re.Match[str]) -> str:
    character = match[0]
    if character.isprintable() and not _BLANK.match(character):
        return character
    return f"<mark>U+{ord(character):04X}</mark>"


def parts(value: Any) -> list[Part]:
    """An object by its members. Text of several lines is lifted out of the JSON around it."""
    found = _members((), value) if isinstance(value, dict) else _parts((), value)
    listed = list(islice(found, MAX_PARTS + 1))
    return listed if len(listed) <= MAX_PARTS else [Part((), _json(value), True)]


def _parts(path: tuple[str, ...], value: Any) -> Iterator[Part]:
    if isinstance(value, str):
        yield Part(path, value, False)
    elif not _has_lines(value):
        yield Part(path, _json(value), True)
    elif isinstance(value, dict):
        yield from _members(path, value)
    else:
        yield from _members(path, {f"item {n}": item for n, item in enumerate(value, 1)})


def _members(path: tuple[str, ...], members: dict[str, Any]) -> Iterator[Part]:
    for name, member in members.items():
        yield from _parts((*path, name), member)


def _has_lines(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_lines, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and "\n" in value


def result_parts(result: Any, *, has_blocks: bool) -> list[Part]:
    if not has_blocks:
        return [] if result is None else parts(result) or [Part((), "{}", True)]
    shown = [part for block in result["content"] for part in _block(block)]
    if result["structured"] is not None:
        shown += _parts(("structured",), result["structured"])
    return shown


def _block(block: dict[str, Any]) -> Iterator[Part]:
    content = block["resource"] if isinstance(block.get("resource"), dict) else block
    if isinstance(encoded := content.get("data") or content.get("blob"), str):
        size = f"{content.get('mimeType', 'Data')} of about {len(encoded) * 3 // 4:,} bytes"
        return _parts((block["type"],), f"{size}, which this page does not show.")
    return _parts((block["type"],), content.get("text") if block["type"] == "text" else content)


def changes(before: dict[str, Any] | None, after: dict[str, Any]) -> list[tuple[str, str]]:
    """How a tool's definition changed: lines, each with "+", "-", " " or, for a gap, "@"."""
    lines = difflib.unified_diff(_lines(before) if before else [], _lines(after), lineterm="")
    # The first three name the files and the first stretch.
    return [(line[0], "…" if line[0] == "@" else line[1:]) for line in islice(lines, 3, None)]


def _lines(definition: dict[str, Any]) -> list[str]:
    # Sorted, because a database may return keys in any order.
    schema = json.dumps(definition["parameters"], indent=2, ensure_ascii=False, sort_keys=True)
    claim = "writes" if definition["writes"] else "only reads"
    text = f"Description: {definition['description']}\nIt says it {claim}.\nArguments: {schema}"
    return text.split("\n")


def _json(value: Any) -> str:
    one_line = json.dumps(value, ensure_ascii=False)
    return one_line if len(one_line) <= 60 else json.dumps(value, indent=2, ensure_ascii=False)
