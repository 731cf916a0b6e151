"""The `$defs` that make each tool's schema self-contained."""

import hashlib
import json
import re
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from .document import Document, Json, mapping
from .schemas import AS_DECLARED, ONE_SCHEMA, SCHEMA_LISTS, SCHEMA_MAPS, Converter, Fields

_PREFIX = "#/$defs/"
_PLAIN_NAME = re.compile(r"#/(?:definitions|components/schemas)/([\w.-]+)", re.ASCII)
_LEFT_OUT = {"description": "Not spelt out, for size. The server checks it."}
# These refuse a value for matching, so a definition that accepts anything would turn them around.
_NEED_EXACT_PARTS = ("not", "if", "then", "else", "maxContains", "unevaluatedProperties")
_MAY_REFER = frozenset(("$ref", *ONE_SCHEMA, *SCHEMA_LISTS, *SCHEMA_MAPS))


class _Definition:
    def __init__(self, schema: Any) -> None:
        self.schema = schema
        self.uses = list(dict.fromkeys(_names_in(schema)))
        self.size = len(json.dumps(schema)) + len(self.uses) * len(str(_LEFT_OUT))

    @cached_property
    def loosened(self) -> Any:
        return _loosen(self.schema)


class Definitions:
    """Each is converted once, and shared by the tools that use it."""

    def __init__(self, document: Document) -> None:
        self.converter = Converter(document, self._link)
        self._document = document
        self._references: dict[str, tuple[str, Fields]] = {}
        self._converted: dict[str, _Definition] = {}

    def complete(self, schema: Json, room: int) -> Json:
        """Add what the schema refers to, nearest first, up to about `room` characters.

        Without a limit, each tool of a fully interlinked document would carry all of it.
        """
        waiting = deque(dict.fromkeys(_names_in(schema)))
        seen, kept = set(waiting), {}
        while waiting:
            name = waiting.popleft()
            definition = self._definition(name)
            if definition.size <= room:
                kept[name], room = definition, room - definition.size
                waiting.extend(used for used in definition.uses if used not in seen)
                seen.update(definition.uses)
        if len(kept) < len(seen):
            some = {n: kept[n].loosened if n in kept else _LEFT_OUT for n in sorted(seen)}
            return {**_loosen(schema), "$defs": some}
        return schema | {"$defs": {n: each.schema for n, each in kept.items()}} if kept else schema

    def _link(self, reference: str, fields: Fields) -> str:
        plain, target = _PLAIN_NAME.fullmatch(reference), (reference, fields)
        name = plain[1] if plain and fields == AS_DECLARED else ""
        if not name or self._references.get(name, target) != target:
            last = re.sub(r"[^A-Za-z0-9_]+", "_", reference.rpartition("/")[2])
            changes = [sorted(fields.left_out), sorted(fields.files)]
            name = f"{last}_{short_hash(reference + (str(changes) if any(changes) else ''))}"
        self._references[name] = target
        return _PREFIX + name

    def _definition(self, name: str) -> _Definition:
        if name not in self._converted:
            reference, fields = self._references[name]
            node = self._document.at(reference)
            self._document.resolve(node)  # Refuses a ring of bare references.
            self._converted[name] = _Definition(self.converter.convert(node, fields))
        return self._converted[name]


def short_hash(text: str, length: int = 8) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


def _names_in(schema: Any) -> Iterator[str]:
    for key, value in mapping(schema).items():
        if key == "$ref":
            yield value.removeprefix(_PREFIX)
        elif key in ONE_SCHEMA:
            yield from _names_in(value)
        elif key in SCHEMA_LISTS or key in SCHEMA_MAPS:
            for child in value if key in SCHEMA_LISTS else value.values():
                if not _MAY_REFER.isdisjoint(mapping(child)):
                    yield from _names_in(child)


def _loosen(schema: Any) -> Any:
    """A copy that still accepts every valid value when some definitions are left out."""
    if not isinstance(schema, dict):
        return schema
    loose = {}
    for key, value in schema.items():
        if key in ONE_SCHEMA:
            value = _loosen(value)
        elif key in SCHEMA_LISTS:
            value = [_loosen(child) for child in value]
        elif key in SCHEMA_MAPS:
            value = {name: _loosen(child) for name, child in value.items()}
        if key not in _NEED_EXACT_PARTS:
            loose["anyOf" if key == "oneOf" else key] = value
    return loose
