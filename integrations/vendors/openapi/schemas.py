"""The schemas of all three dialects as JSON Schema 2020-12, as a request must meet them."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

lazy import jsonschema_rs

from .document import Document, Json, mapping, sequence

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_TEXTS = ("title", "description", "format", "contentEncoding", "contentMediaType")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = tuple(
    end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")
)
_PLAIN_FIELD = frozenset(("type", *_TEXTS, *_COUNTS, "minimum", "maximum", "default"))
ONE_SCHEMA = (
    *("items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"),
    *("unevaluatedProperties", "unevaluatedItems"),
)
SCHEMA_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas")
_MAY_REFUSE_NULL = ("$ref", "allOf", "anyOf", "oneOf", "not", "const")
_COMBINED = ("allOf", "anyOf", "oneOf")
_KINDS: dict[type, tuple[str, ...]] = {
    str: ("string",),
    bool: ("boolean",),
    int: ("integer", "number"),
    float: ("integer", "number"),
    list: ("array",),
    dict: ("object",),
    type(None): _TYPES,
}
_QUOTED_SCALAR = re.compile(r"true|false|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?")
FILE = {
    "description": "A file: its text, or an object with its name and either text or base64.",
    "type": ["string", "object"],
    "properties": {n: {"type": "string"} for n in ("filename", "content_type", "text", "base64")},
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Fields:
    """What the schemas around one say about the fields of the object that they all describe."""

    left_out: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()


AS_DECLARED = Fields()


class Converter:
    """Unknown and malformed keywords are left out, so that one slip does not cost a tool."""

    def __init__(self, document: Document, link: Callable[[str, Fields], str]) -> None:
        self._document = document
        self._link = link

    def convert(self, node: Any, fields: Fields = AS_DECLARED) -> Any:
        if not isinstance(node, dict):
            return node if isinstance(node, bool) else {}
        is_reference = isinstance(node.get("$ref"), str)
        if is_reference and not self._document.version.startswith("3.1"):
            # Before 3.1, constraints beside a reference mean nothing.
            node = {k: node[k] for k in ("$ref", "description", "nullable") if k in node}
        schema = {key: value for key, value in node.items() if _is_kept(key, value)}
        if node.keys() <= _PLAIN_FIELD:  # As most are, and none of the rest applies to them.
            _add_type(node, schema)
            return schema
        if read_only := self.read_only(node):
            fields = replace(fields, left_out=fields.left_out | read_only)
        if is_reference:
            schema["$ref"] = self._link(node["$ref"], self._changes_to(node["$ref"], fields))
        _add_type(node, schema)
        _fit_enum_to_type(schema)
        _add_exclusive_bounds(node, schema)
        if isinstance(node.get("example"), str | int | float):
            schema["examples"] = [node["example"]]
        self._add_children(node, schema, fields)
        is_nullable = node.get("nullable") is True or node.get("x-nullable") is True
        return _or_null(schema) if is_nullable else schema

    def parts(
        self, node: Any, through: tuple[str, ...] = ("allOf",), seen: set[int] | None = None
    ) -> Iterator[Json]:
        """The schema and all that it includes through `allOf`, each once."""
        seen = set() if seen is None else seen
        node = mapping(node)
        if id(node) in seen or not node:
            return
        seen.add(id(node))
        yield node
        if isinstance(node.get("$ref"), str):
            yield from self.parts(self._document.at(node["$ref"]), through, seen)
        for key in through:
            for part in sequence(node.get(key)):
                yield from self.parts(part, through, seen)

    def shapes(self, node: Any) -> Iterator[Json]:
        """Its parts, and those of its alternatives."""
        return self.parts(node, _COMBINED)

    def file_forms(self, node: Any) -> list[Json]:
        """The schemas of a file and of a list of files, as far as the field takes them."""
        shapes = list(self.shapes(node))
        items = [each for shape in shapes for each in self.shapes(shape.get("items"))]
        forms: list[tuple[Json, list[Json]]] = [
            (FILE, shapes),
            ({"type": "array", "items": FILE}, items),
        ]
        return [form for form, nodes in forms if any(map(is_file, nodes))]

    def besides_files(self, node: Any) -> list[Any]:
        """The alternatives that are no files. For a field that takes none, the field itself."""
        if not self.file_forms(node):
            return [node]
        return [
            branch
            for shape in self.shapes(node)
            for branch in [*sequence(shape.get("anyOf")), *sequence(shape.get("oneOf"))]
            if not self.file_forms(branch)
        ]

    def upload(self, node: Any) -> Any:
        """A multipart field, with its files as an agent gives them."""
        forms = [*self.file_forms(node), *map(self.convert, self.besides_files(node))]
        if any(part.get("nullable") is True for part in self.parts(node)):
            forms.append({"type": "null"})
        return forms[0] if len(forms) == 1 else {"anyOf": forms}

    def read_only(self, node: Json) -> frozenset[str]:
        """The fields that only the server sets."""
        if node.keys().isdisjoint(("properties", "allOf", "required")):
            return frozenset()
        return frozenset(
            name
            for part in self.parts(node)
            for name, field in mapping(part.get("properties")).items()
            if self._is_read_only(mapping(field))
        )

    def _is_read_only(self, field: Json) -> bool:
        if field.get("readOnly") is True:
            return True
        has_parts = "$ref" in field or "allOf" in field
        return has_parts and any(each.get("readOnly") is True for each in self.parts(field))

    def _required(self, node: Any) -> set[str]:
        return {str(n) for shape in self.shapes(node) for n in sequence(shape.get("required"))}

    def _changes_to(self, reference: str, fields: Fields) -> Fields:
        """Only what makes a difference, so that most uses share one definition."""
        if not fields.left_out:
            return fields
        target = self._document.at(reference)
        left_out = (fields.left_out & self._required(target)) - self.read_only(mapping(target))
        return replace(fields, left_out=left_out)

    def _may_overlap(self, node: Json, fields: Fields) -> bool:
        """Whether a valid value could match several branches of the converted `oneOf`."""
        # A discriminator picks one of several shapes that may well overlap.
        if "discriminator" in node or fields.files:
            return True
        branches = {"oneOf": node["oneOf"]}
        left_out = fields.left_out.union(*map(self.read_only, self.shapes(branches)))
        return not left_out.isdisjoint(self._required(branches))

    def _add_children(self, node: Json, schema: Json, fields: Fields) -> None:
        for key, value in node.items():
            if key in ONE_SCHEMA and isinstance(value, dict | bool):
                schema[key] = self.convert(value)
            elif key in (*SCHEMA_LISTS, "items") and sequence(value):
                key = "anyOf" if key == "oneOf" and self._may_overlap(node, fields) else key
                inherited = fields if key in _COMBINED else AS_DECLARED
                converted = [self.convert(item, inherited) for item in value]
                schema["prefixItems" if key == "items" else key] = converted
            elif key in SCHEMA_MAPS and isinstance(value, dict):
                schema[key] = {
                    name: self.upload(child) if name in fields.files else self.convert(child)
                    for name, child in value.items()
                    if name not in fields.left_out
                }
            elif key == "required" and sequence(value):
                names = dict.fromkeys(map(str, value))
                schema[key] = [name for name in names if name not in fields.left_out]


def is_file(node: Json) -> bool:
    is_raw = "contentMediaType" in node and "contentEncoding" not in node
    return is_raw or node.get("type") == "file" or node.get("format") == "binary"


def _is_kept(key: str, value: Any) -> bool:
    if key in _TEXTS:
        return isinstance(value, str)
    if key in _BOUNDS:
        return _is_number(value)
    if key in _COUNTS:
        return type(value) is int and value >= 0
    if key in ("enum", "examples"):
        return bool(sequence(value))
    if key in ("uniqueItems", "deprecated"):
        return value is True
    if key == "multipleOf":
        return _is_number(value) and value > 0
    if key == "pattern":
        return isinstance(value, str) and _compiles(value)
    return key in ("default", "const") or (key == "dependentRequired" and isinstance(value, dict))


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


@lru_cache(maxsize=1024)
def _compiles(pattern: str) -> bool:
    """A pattern in another language's dialect is left for the server to check."""

    try:
        jsonschema_rs.validator_for({"pattern": pattern}, offline=True)
    except ValueError:
        return False
    return True


def _add_type(node: Json, schema: Json) -> None:
    declared = node.get("type")
    if declared == "file":
        schema |= {"type": "string", "format": "binary"}
    elif declared in _TYPES:
        schema["type"] = declared
    elif known := [name for name in _TYPES if name in sequence(declared)]:
        schema["type"] = known


def _fit_enum_to_type(schema: Json) -> None:
    """Authors forget quotes, or add them, and `type: string, enum: [1]` would accept nothing."""
    if "enum" not in schema or "type" not in schema:
        return
    types = set(sequence(schema["type"]) or [schema["type"]])
    schema["enum"] = [
        fitting[0]
        for value in schema["enum"]
        if (fitting := [v for v in _readings(value) if not types.isdisjoint(_KINDS[type(v)])])
    ]
    if not schema["enum"]:
        del schema["enum"]


def _readings(value: Any) -> list[Any]:
    if isinstance(value, int | float):
        return [value, json.dumps(value)]
    if isinstance(value, str) and _QUOTED_SCALAR.fullmatch(value):
        return [value, json.loads(value)]
    return [value]


def _add_exclusive_bounds(node: Json, schema: Json) -> None:
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if node.get(flag) is True and bound in schema:
            schema[flag] = schema.pop(bound)


def _or_null(schema: Json) -> Json:
    if any(key in schema for key in _MAY_REFUSE_NULL):
        notes: Json = {key: schema.pop(key) for key in ("description", "default") if key in schema}
        return {"anyOf": [schema, {"type": "null"}], **notes}
    if "type" in schema:
        schema["type"] = [*dict.fromkeys([*(sequence(schema["type"]) or [schema["type"]]), "null"])]
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
