"""Hiding the parts of a tool's arguments that its schema declares as passwords."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from .fields import Schema
from .scrubbing import MASK


def masked(arguments: dict[str, Any], root: Schema) -> dict[str, Any]:
    """Only those parts, because a person must still see the rest to approve it."""

    def walk(value: Any, declared: Iterable[Any]) -> Any:
        schemas = _alternatives(declared, root)
        if value is not None and any(each.get("format") == "password" for each in schemas):
            return MASK
        if schemas and isinstance(value, dict):
            return {name: walk(item, _of_member(schemas, name)) for name, item in value.items()}
        if schemas and isinstance(value, list):
            return [walk(item, _of_item(schemas, place)) for place, item in enumerate(value)]
        return value

    schemas = _alternatives([root], root)
    return {name: walk(value, _of_member(schemas, name)) for name, value in arguments.items()}


def _alternatives(declared: Iterable[Any], root: Schema) -> list[Schema]:
    """Every schema that may describe one value. Each once, since references can form a circle."""
    found: dict[int, Schema] = {}
    left = [*declared]
    while left:
        if isinstance(schema := left.pop(), dict) and id(schema) not in found:
            found[id(schema)] = schema
            left += (each for key in ("allOf", "anyOf", "oneOf") for each in schema.get(key, ()))
            left.append(_referred(schema.get("$ref", ""), root))
    return [*found.values()]


def _referred(reference: str, root: Schema) -> Any:
    if reference != "#" and not reference.startswith("#/"):
        return None
    found: Any = root
    for step in unquote(reference).split("/")[1:]:
        if isinstance(found, list):
            found = {str(place): each for place, each in enumerate(found)}
        found = isinstance(found, dict) and found.get(step.replace("~1", "/").replace("~0", "~"))
    return found


def _of_member(schemas: list[Schema], name: str) -> Iterator[Any]:
    for schema in schemas:
        if name in schema.get("properties", ()):
            yield schema["properties"][name]
        else:
            # Whatever its pattern: hiding too much is safer than running a stranger's expression.
            yield from schema.get("patternProperties", {}).values()
            yield schema.get("additionalProperties")


def _of_item(schemas: list[Schema], place: int) -> Iterator[Any]:
    for schema in schemas:
        first = schema.get("prefixItems", ())
        yield first[place] if place < len(first) else schema.get("items")
