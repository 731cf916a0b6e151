"""A posted form as the change that `merging.merge` takes.

Absent keeps a value and null clears it. A field's extra inputs are named "clear:", "use:",
"key:" and "reference:" followed by its path.
"""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from django.http import QueryDict

from .inputs import Input
from .values import Unreadable, as_text, parse, unix_lines

Errors = dict[str, list[str]]


def read_all(inputs: list[Input], posted: QueryDict, errors: Errors) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for input in inputs:
        try:
            value = _read(input, posted, errors)
        except Unreadable as error:
            errors[input.name] = [str(error)]
            continue
        if value is not None or not input.is_saved or f"clear:{input.name}" in posted:
            values[input.spec.name] = value
    return values


def references_in(inputs: list[Input], posted: QueryDict) -> Iterator[tuple[str, str]]:
    for input in inputs:
        typed = [text.strip() for text in posted.getlist(f"reference:{input.name}")]
        if input.spec.kind == "model" and _is_used(input, posted):
            yield from references_in(input.children, posted)
        elif input.spec.kind == "map":
            rows = zip(posted.getlist(f"key:{input.name}"), typed, strict=False)
            yield from ((f"{input.name}.{key.strip()}", text) for key, text in rows if text)
        else:
            yield from ((input.name, text) for text in typed if text)


def _is_used(group: Input, posted: QueryDict) -> bool:
    return not group.can_be_left_out or f"use:{group.name}" in posted


def _read(input: Input, posted: QueryDict, errors: Errors) -> Any:
    spec = input.spec
    if spec.kind == "model":
        return read_all(input.children, posted, errors) if _is_used(input, posted) else None
    if spec.kind == "map":
        return _map(input, posted)
    if input.widget == "checkbox":
        return input.name in posted
    if input.widget == "checkboxes":
        return _checked(input, posted.getlist(input.name))
    text = unix_lines(posted.get(input.name, ""))
    if text and text == unix_lines(input.text):
        return input.value  # Untouched, so even what text cannot express is kept.
    if spec.kind == "list":
        lines = [line for line in text.split("\n") if line.strip()]
        return [parse(line, spec.item_kind, spec.choices) for line in lines] or _blank(input)
    if spec.kind == "choice" and text in spec.choices:
        return text
    is_blank = not (text if spec.kind == "text" else text.strip())
    return _blank(input) if is_blank else parse(text, spec.kind, spec.choices)


def _blank(input: Input) -> Any:
    """Null, unless that would bring back a default that the person has just removed."""
    spec = input.spec
    if spec.secret:
        return None
    if spec.nullable:
        return input.value if input.value in ([], {}) else None
    if spec.kind == "list" and input.value is not None:
        return []
    return "" if spec.kind == "text" and spec.default and not spec.address else None


def _checked(input: Input, texts: list[str]) -> Any:
    if isinstance(input.value, list) and set(texts) == set(map(as_text, input.value)):
        return input.value  # In its own order.
    return [parse(text, "choice", input.spec.choices) for text in texts] or _blank(input)


def _map(input: Input, posted: QueryDict) -> dict[str, Any] | None:
    spec, before = input.spec, input.entries
    keys, texts = posted.getlist(f"key:{input.name}"), posted.getlist(input.name)
    entries: dict[str, Any] = {}
    references = posted.getlist(f"reference:{input.name}")
    for typed_key, text, reference in zip_longest(keys, texts, references, fillvalue=""):
        key = typed_key.strip()
        if key in entries:
            raise Unreadable("Two rows have the same name.")
        if (text or reference.strip()) and not key:
            raise Unreadable("A row has a value but no name.")
        if key in before and text == _on_one_line(as_text(before[key])):
            entries[key] = before[key]
        elif key and spec.secret and not (text or reference.strip()):
            raise Unreadable("A new row has a name but no value.")
        elif key:
            entries[key] = parse(text, spec.item_kind, spec.choices)
    if not entries and (input.value is None or (spec.nullable and before)):
        return None
    return dict.fromkeys(before) | entries


def _on_one_line(text: str) -> str:
    """What a browser makes of a value in a one-line input."""
    return text.replace("\r", "").replace("\n", "")
