"""YAML read as the JSON that it stands for.

Built from the parser's events: the stock loaders make dates and booleans out of text, recurse
without limit, and cannot tell how large aliases make the result.
"""

import re
from dataclasses import dataclass
from typing import Any

import yaml

MAX_DEPTH = 200
MAX_ALIASED_SIZE = 20_000_000

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d{0,400})(\.\d*)?([eE][-+]?\d+)?", re.ASCII)
_NODE_SIZE = 10


@dataclass
class _Open:
    """A list or mapping whose end has not been read yet."""

    value: Any
    anchor: str | None = None
    size: int = _NODE_SIZE
    key: str | None = None

    def add(self, value: Any, text: str | None) -> None:
        if isinstance(self.value, list):
            self.value.append(value)
        elif self.key is None:
            if text is None:
                raise ValueError("a key must be text")
            self.key = text
        else:
            if self.key == "<<":
                self._merge(value if isinstance(value, list) else [value])
            else:
                self.value[self.key] = value
            self.key = None

    def _merge(self, mappings: list[Any]) -> None:
        for mapping in mappings:
            if not isinstance(mapping, dict):
                raise ValueError("only mappings can be merged")
            for key, value in mapping.items():
                self.value.setdefault(key, value)


def load(text: str) -> Any:
    """Raises ValueError, saying where."""
    builder = _Builder()
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            try:
                builder.take(event)
            except ValueError as problem:
                raise ValueError(f"{_place(event.start_mark)}: {problem}") from None
    except yaml.MarkedYAMLError as error:
        raise ValueError(f"{_place(error.problem_mark)}: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise ValueError(f"line {line}: {error.reason}") from None
    documents = [found for found in builder.stack[0].value if found is not None]
    if len(documents) > 1:
        raise ValueError("a --- line: the file holds several documents")
    return documents[0] if documents else None


class _Builder:
    def __init__(self) -> None:
        self.stack = [_Open([])]
        self._anchors: dict[str, tuple[Any, str | None, int]] = {}
        self._aliased = 0

    def take(self, event: Any) -> None:
        if isinstance(event, yaml.ScalarEvent):
            self._add(_scalar(event), event.value, _NODE_SIZE + len(event.value), event.anchor)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self.stack) > MAX_DEPTH:
                raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            self.stack.append(_Open({} if is_mapping else [], event.anchor))
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self.stack.pop()
            self._add(done.value, None, done.size, done.anchor)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ValueError(f"*{event.anchor} is undefined or contains itself")
            value, text, size = self._anchors[event.anchor]
            self._aliased += size
            if self._aliased > MAX_ALIASED_SIZE:
                raise ValueError("its aliases expand beyond the limit of 20 MB")
            self._add(value, text, size, None)

    def _add(self, value: Any, text: str | None, size: int, anchor: str | None) -> None:
        if anchor:
            self._anchors[anchor] = (value, text, size)
        self.stack[-1].size += size
        self.stack[-1].add(value, text)


def _scalar(event: Any) -> Any:
    text = event.value
    if event.style or event.tag == "tag:yaml.org,2002:str":
        return text
    if number := _NUMBER.fullmatch(text):
        return float(text) if number.lastindex else int(text)
    return _WORDS.get(text, text)


def _place(mark: Any) -> str:
    return f"line {mark.line + 1}, column {mark.column + 1}"
