"""A JSON Schema read as a list of fields: the one view that forms, merging and redaction share."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Schema = dict[str, Any]
Kind = Literal["text", "integer", "number", "boolean", "choice", "list", "map", "model", "json"]

_CONNECTION_STRING = "dsn|conn(ection)?_?(str|string|ur[il])|(database|db)_?ur[il]"
_SECRET_NAME = re.compile(f"(?i)(token|key|secret|password|passphrase|{_CONNECTION_STRING})$")
_MULTILINE_NAME = re.compile(r"(private_?key|certificate|pem)$", re.IGNORECASE)
_SCALARS: dict[str, Kind] = {
    "string": "text",
    "integer": "integer",
    "number": "number",
    "boolean": "boolean",
}


@dataclass(frozen=True)
class FieldSpec:
    name: str
    kind: Kind  # "json" is whatever has no simpler input
    title: str
    help: str
    default: Any
    required: bool
    nullable: bool
    hidden: bool
    multiline: bool
    secret: bool  # of a map: its values are, its keys are not
    address: bool
    needs_scheme: bool
    choices: tuple[Any, ...]  # of a choice, a list's items or a map's values
    item_kind: Kind | None  # of a list's items or a map's values
    children: tuple[FieldSpec, ...]
    upload: bool = False  # the form can fill this long text from a file
    # A field beside this one, and those of its values under which the form shows this one.
    shown_when: tuple[str, tuple[Any, ...]] | None = None


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def is_address_name(name: str) -> bool:
    return name.lower().endswith(("url", "host", "endpoint"))


def is_connection_string_name(name: str) -> bool:
    return bool(re.search(f"({_CONNECTION_STRING})$", name, re.IGNORECASE))


def fields_of(schema: Schema) -> tuple[FieldSpec, ...]:
    return _fields(schema, schema.get("$defs", {}), nested=False)


def leaves(
    fields: tuple[FieldSpec, ...], values: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, FieldSpec, Any]]:
    """Each field with its dotted path and its value, those of a nested model included."""
    for field in fields:
        value = values.get(field.name)
        if field.kind != "model":
            yield prefix + field.name, field, value
        elif isinstance(value, Mapping):
            yield from leaves(field.children, value, f"{prefix}{field.name}.")


def texts_in(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in texts_in(item)]
    return [] if value is None or isinstance(value, bool) or value == "" else [str(value)]


def _fields(schema: Schema, definitions: Schema, nested: bool) -> tuple[FieldSpec, ...]:
    required = schema.get("required", [])
    return tuple(
        _field(name, declared, definitions, name in required, nested)
        for name, declared in _resolve(schema, definitions)[0].get("properties", {}).items()
    )


def _field(
    name: str, declared: Any, definitions: Schema, required: bool, nested: bool
) -> FieldSpec:
    schema, nullable = _resolve(declared, definitions)
    item, _ = _resolve(schema.get("items") or schema.get("additionalProperties"), definitions)
    kind = _kind(schema, item, nested)
    lower = name.lower()
    is_url = any(part.get("format") in ("uri", "multi-host-uri") for part in (schema, item))
    if kind == "model":
        children = _fields(schema, definitions, nested=True)
        secret = is_secret_name(name)
        kind, children = ("json", ()) if secret else (kind, children)
    else:
        children = ()
        # A yes, a no or a listed choice cannot hold a credential, whatever its name.
        secret = kind not in ("boolean", "choice") and _holds_secret(name, schema, definitions)
    has_text = kind == "text" or (kind == "list" and _kind(item, {}, True) == "text")
    own_title = declared.get("title") if isinstance(declared, dict) else None
    is_generated_title = own_title in (None, name.replace("_", " ").title().strip())
    return FieldSpec(
        name=name,
        kind=kind,
        title=name.replace("_", " ").capitalize() if is_generated_title else str(own_title),
        help=schema.get("description", ""),
        default=None if secret else schema.get("default"),
        required=required,
        nullable=nullable,
        hidden=bool(schema.get("hidden")),
        multiline=bool(schema.get("multiline") or _MULTILINE_NAME.search(name)),
        secret=secret,
        address=has_text and (is_url or is_address_name(name) or "address" in schema),
        needs_scheme=has_text and (is_url or lower.endswith("url")),
        choices=_choices(item if kind in ("list", "map") else schema),
        item_kind=_kind(item, {}, True) if kind in ("list", "map") else None,
        children=children,
        upload=bool(schema.get("upload")),
        shown_when=next(
            ((other, tuple(values)) for other, values in schema.get("shown_when", {}).items()), None
        ),
    )


def _resolve(schema: Any, definitions: Schema) -> tuple[Schema, bool]:
    """Follow a reference and set "or null" aside."""
    if not isinstance(schema, dict):
        return {}, False
    own = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf")}
    options = [option for option in schema.get("anyOf", []) if option != {"type": "null"}]
    nullable = len(options) < len(schema.get("anyOf", []))
    if len(options) == 1:
        return _resolve(options[0], definitions)[0] | own, nullable
    if "$ref" in schema:
        return definitions.get(schema["$ref"].rpartition("/")[2], {}) | own, False
    return schema, nullable


def _choices(schema: Schema) -> tuple[Any, ...]:
    return (schema["const"],) if "const" in schema else tuple(schema.get("enum", ()))


def _kind(schema: Schema, item: Schema, nested: bool) -> Kind:
    if _choices(schema):
        return "choice"
    declared = str(schema.get("type"))
    if declared in _SCALARS:
        return _SCALARS[declared]
    if "properties" in schema:
        return "json" if nested else "model"
    if declared in ("array", "object") and item and _kind(item, {}, True) != "json":
        return "list" if declared == "array" else "map"
    return "json"


def _holds_secret(name: str, schema: Any, definitions: Schema) -> bool:
    if is_secret_name(name) or name.lower().endswith("headers"):
        return True
    if isinstance(schema, list):
        return any(_holds_secret("", part, definitions) for part in schema)
    if not isinstance(schema, dict):
        return False
    if schema.get("writeOnly") is True:
        return True
    if isinstance(reference := schema.get("$ref"), str):
        # Each definition is entered once, because a model may refer to itself.
        others = dict(definitions)
        return _holds_secret("", others.pop(reference.rpartition("/")[2], {}), others)
    return any(_holds_secret(key, part, definitions) for key, part in schema.items())
