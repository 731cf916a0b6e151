"""The schemas of all three dialects as JSON Schema 2020-12, as a request must meet them."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from .document import Document, Json, mapping, sequence

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_TEXTS = ("title", "description", "format", "contentEncoding", "contentMediaType")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = tuple(
    end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")
)
ONE_SCHEMA = (
    *("items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"),
    *("unevaluatedProperties", "unevaluatedItems"),
)
SCHEMA_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas")
_MAY_REFUSE_NULL = ("$ref", "allOf", "anyOf", "oneOf", "not", "const")


class Converter:
    """Unknown and malformed keywords are left out, so that one slip does not cost a tool."""

    def __init__(self, document: Document, link: Callable[[str], str]) -> None:
        self._document = document
        self._link = link

    def convert(self, node: Any, read_only: frozenset[str] = frozenset()) -> Any:
        if not isinstance(node, dict):
            return node if isinstance(node, bool) else {}
        is_reference = isinstance(node.get("$ref"), str)
        if is_reference and not self._document.version.startswith("3.1"):
            # Before 3.1, constraints beside a reference mean nothing.
            node = {k: node[k] for k in ("$ref", "description", "nullable") if k in node}
        schema = {key: value for key, value in node.items() if _is_kept(key, value)}
        if is_reference:
            schema["$ref"] = self._link(node["$ref"])
        _add_type(node, schema)
        _add_exclusive_bounds(node, schema)
        if isinstance(node.get("example"), str | int | float):
            schema["examples"] = [node["example"]]
        self._add_children(node, schema, read_only | self.read_only(node))
        is_nullable = node.get("nullable") is True or node.get("x-nullable") is True
        return _or_null(schema) if is_nullable else schema

    def parts(self, node: Any, seen: set[int] | None = None) -> Iterator[Json]:
        """The schema and all that it includes through `allOf`, each once."""
        seen = set() if seen is None else seen
        node = mapping(node)
        if id(node) in seen or not node:
            return
        seen.add(id(node))
        yield node
        if isinstance(node.get("$ref"), str):
            yield from self.parts(self._document.at(node["$ref"]), seen)
        for part in sequence(node.get("allOf")):
            yield from self.parts(part, seen)

    def read_only(self, node: Json) -> frozenset[str]:
        """The fields that only the server sets."""
        if "properties" not in node and "allOf" not in node:
            return frozenset()
        return frozenset(
            name
            for part in self.parts(node)
            for name, field in mapping(part.get("properties")).items()
            if mapping(field).get("readOnly") is True
            or any(each.get("readOnly") is True for each in self.parts(field))
        )

    def _add_children(self, node: Json, schema: Json, read_only: frozenset[str]) -> None:
        for key, value in node.items():
            if key in ONE_SCHEMA and isinstance(value, dict | bool):
                schema[key] = self.convert(value)
            elif key in (*SCHEMA_LISTS, "items") and sequence(value):
                # A discriminator picks one of several shapes that may well overlap.
                key = "anyOf" if key == "oneOf" and "discriminator" in node else key
                inherited = read_only if key.endswith("Of") else frozenset()
                converted = [self.convert(item, inherited) for item in value]
                schema["prefixItems" if key == "items" else key] = converted
            elif key in SCHEMA_MAPS and isinstance(value, dict):
                schema[key] = {n: self.convert(v) for n, v in value.items() if n not in read_only}
            elif key == "required" and sequence(value):
                schema[key] = [n for n in dict.fromkeys(map(str, value)) if n not in read_only]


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
    import jsonschema_rs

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
