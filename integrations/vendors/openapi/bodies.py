"""An operation's request body as arguments: its fields where possible, or else one `body`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from .arguments import Arguments, noted, slot_for
from .document import Document, Json, mapping, sequence
from .plans import Body, BodyKind, Slot
from .schemas import FILE, Converter, Fields, is_file

_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
_PREFERRED = ("json", "form", "multipart", "raw")
# Rules about the body as a whole, which would be lost or wrong among the parameters.
_WHOLE_BODY_RULES = (
    *("oneOf", "anyOf", "not", "if", "enum", "const", "patternProperties", "propertyNames"),
    *("dependentRequired", "dependentSchemas", "minProperties", "maxProperties"),
)
_UPLOADS = ("file", "fileOrValue")


def add_body(
    arguments: Arguments,
    document: Document,
    converter: Converter,
    method: str,
    operation: Json,
    parameters: list[Json],
    key_name: str | None,
) -> Body | None:
    if document.is_swagger:
        declared = _swagger_body(document, operation, parameters)
    else:
        declared = document.resolve(operation.get("requestBody"))
    if not (content := mapping(declared.get("content"))):
        return None
    chosen = min(content, key=lambda t: (_PREFERRED.index(_kind(t)), t != "application/json"))
    kind, media = _kind(chosen), mapping(content[chosen])
    node, is_required = media.get("schema"), declared.get("required") is True
    parts = list(converter.parts(node))
    if chosen == "*/*" and any(map(is_file, parts)):
        kind = "raw"
    if "*" in chosen:
        chosen = "application/json" if kind == "json" else "application/octet-stream"
    if kind == "raw":
        slot = Slot("body", "body", media_types=tuple(content))
        arguments.add(slot, _with_types(noted(FILE, declared), slot), is_required)
        return Body(kind, chosen, {"body": slot})

    fields = _fields(parts, converter)
    # Any branch's field may be sent, so each needs to know how it is written.
    sendable = fields if kind == "json" else fields | _declared(converter.shapes(node))
    slots = {
        name: _slot(name, nodes, kind, media, document, converter)
        for name, nodes in sendable.items()
    }
    # Only a form's field of exactly that name: the key must not end up in stored data.
    key_field = key_name if kind != "json" and key_name in slots else None
    if key_field:
        fields.pop(key_field, None)
    if not _is_plain_object(parts):
        files = frozenset(name for name, slot in slots.items() if slot.style in _UPLOADS)
        changes = Fields(frozenset([key_field] if key_field else []), files)
        whole = mapping(converter.convert(document.resolve(node), changes))
        if kind != "json":
            whole |= {"type": "object"}
        arguments.add(Slot("body", "body"), noted(whole, declared), is_required)
        return Body(kind, chosen, slots, key_field=key_field)

    required = {str(name) for part in parts for name in sequence(part.get("required"))}
    # Fields that keep their own name go first, so that a renamed one cannot take it.
    for name in sorted(fields, key=arguments.slots.__contains__):
        schema = _field_schema(fields[name], slots[name], converter)
        arguments.add(slots[name], schema, name in required)
    for part in parts:
        if part.get("additionalProperties", False) is not False:
            arguments.additional = converter.convert(part["additionalProperties"])
    # Many documents forget to mark a JSON body as required, and their servers want at least {}.
    always = kind == "json" and (is_required or method in ("POST", "PUT", "PATCH"))
    return Body(kind, chosen, slots, arguments.additional is not False, always, key_field)


def _kind(media_type: str) -> BodyKind:
    name = media_type.partition(";")[0].strip().lower()
    if name.endswith(("/json", "+json")) or name == "*/*":
        return "json"
    return "form" if name == _FORM else "multipart" if name == _MULTIPART else "raw"


def _swagger_body(document: Document, operation: Json, parameters: list[Json]) -> Json:
    """As OpenAPI 3 would declare it."""
    consumes = [*map(str, sequence(operation.get("consumes", document.data.get("consumes"))))]
    for parameter in parameters:
        if parameter["in"] == "body":
            media = {"schema": parameter.get("schema")}
            return parameter | {"content": dict.fromkeys(consumes or ["application/json"], media)}
    if not (fields := {p["name"]: p for p in parameters if p["in"] == "formData"}):
        return {}
    required = [name for name, field in fields.items() if field.get("required") is True]
    has_file = any(field.get("type") == "file" for field in fields.values())
    is_multipart = has_file or (_MULTIPART in consumes and _FORM not in consumes)
    media = {"schema": {"properties": fields, "required": required}, "encoding": fields}
    return {"content": {_MULTIPART if is_multipart else _FORM: media}}


def _is_plain_object(parts: list[Json]) -> bool:
    has_fields = any(
        mapping(part.get("properties")) or part.get("additionalProperties") is False
        for part in parts
    )
    return has_fields and not any(
        part.get("type", "object") not in ("object", ["object"], ["object", "null"])
        or any(rule in part for rule in _WHOLE_BODY_RULES)
        for part in parts
    )


def _declared(parts: Iterable[Json]) -> dict[str, list[Any]]:
    fields: dict[str, list[Any]] = {}
    for part in parts:
        for name, node in mapping(part.get("properties")).items():
            fields.setdefault(name, []).append(node)
    return fields


def _fields(parts: list[Json], converter: Converter) -> dict[str, list[Any]]:
    fields = _declared(parts)
    for part in parts:
        for name in sequence(part.get("required")):
            fields.setdefault(str(name), [{}])
    read_only = converter.read_only({"allOf": parts})
    return {name: nodes for name, nodes in fields.items() if name not in read_only}


def _slot(
    name: str,
    nodes: list[Any],
    kind: BodyKind,
    media: Json,
    document: Document,
    converter: Converter,
) -> Slot:
    slot = Slot(name, "field")
    if kind == "json":
        return slot
    encoding = mapping(mapping(media.get("encoding")).get(name))
    types = str(encoding.get("contentType") or "").split(",")
    slot = replace(slot, media_types=tuple(filter(None, map(str.strip, types))))
    if kind == "multipart" and any(map(converter.file_forms, nodes)):
        others = [other for node in nodes for other in converter.besides_files(node)]
        is_mixed = any(document.resolve(other).get("type", "null") != "null" for other in others)
        return replace(slot, style="fileOrValue" if is_mixed else "file")
    if "json" in str(encoding.get("contentType")):
        return replace(slot, style="json")
    if encoding.keys() & {"style", "explode", "in"}:
        return slot_for(encoding | {"name": name}, "field", document)
    return slot


def _with_types(schema: Json, slot: Slot) -> Json:
    if not slot.media_types:
        return schema
    note = f"{schema.get('description', '')} Its content_type: {', '.join(slot.media_types)}."
    return schema | {"description": note.strip()}


def _field_schema(nodes: list[Any], slot: Slot, converter: Converter) -> Any:
    if slot.style in _UPLOADS:
        node = next(filter(converter.file_forms, nodes), nodes[0])
        return _with_types(noted(mapping(converter.upload(node)), mapping(node)), slot)
    schemas = [converter.convert(node) for node in nodes]
    return schemas[0] if len(schemas) == 1 else {"allOf": schemas}
