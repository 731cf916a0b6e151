"""The arguments of one tool, gathered from an operation's parameters."""

import re
from dataclasses import dataclass, field
from typing import Any

from integrations.sdk import is_header_name

from .document import Document, Json, Unusable, mapping, sequence
from .plans import Slot
from .reserved import Credentials, overrides_method
from .schemas import Converter

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
# The connection and the client write these, whatever the document says.
_OWN_HEADERS = re.compile(
    r"(?i)host|authorization|accept(-encoding)?|content-(type|length)|connection|transfer-encoding"
)
# These say who calls, where a request goes, how it is framed or which method it really is.
_BARRED_HEADERS = re.compile(
    r"(?i)proxy-authorization|cookie|te|upgrade|expect|forwarded|x-forwarded-.*"
    r"|x-(original|rewrite)-url|x-(http-)?method(-override)?"
)
_COLLECTIONS = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
_PLACES = ("path", "query", "header", "cookie", "body", "formData")


@dataclass
class Arguments:
    properties: Json = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    slots: dict[str, Slot] = field(default_factory=dict)
    additional: Any = False

    def add(self, slot: Slot, schema: Any, is_required: bool) -> None:
        name = slot.name
        while name in self.slots:
            name = f"{'body' if slot.place == 'field' else slot.place}_{name}"
        self.slots[name], self.properties[name] = slot, schema
        if is_required:
            self.required.append(name)

    @property
    def schema(self) -> Json:
        return {
            "type": "object",
            "properties": self.properties,
            **({"required": self.required} if self.required else {}),
            "additionalProperties": self.additional,
        }


def parameters_of(document: Document, path: str, item: Json, operation: Json) -> list[Json]:
    """The path's parameters first, so that they keep their names when another has the same."""
    in_path = PLACEHOLDER.findall(path)
    found: dict[tuple[str, str], Json] = {
        ("path", name): {"name": name, "in": "path", "type": "string"} for name in in_path
    }
    for node in [*sequence(item.get("parameters")), *sequence(operation.get("parameters"))]:
        parameter = document.resolve(node)
        name, place = parameter.get("name"), parameter.get("in")
        if not isinstance(name, str) or place not in _PLACES:
            raise Unusable(f"The parameter {name!r} has no name, or an unknown place ({place!r}).")
        if place != "path" or name in in_path:
            found[place, name.lower() if place == "header" else name] = parameter
    return list(found.values())


def arguments_for(
    parameters: list[Json], document: Document, converter: Converter, credentials: Credentials
) -> Arguments:
    arguments = Arguments()
    for parameter in parameters:
        name, place = parameter["name"], parameter["in"]
        is_required = place == "path" or parameter.get("required") is True
        is_own = place == "header" and _OWN_HEADERS.fullmatch(name)
        if place in ("body", "formData") or is_own or credentials.supplies(place, name):
            continue
        if _is_barred(place, name, credentials):
            # Without it the request would mean something else, such as an unfiltered DELETE.
            if is_required:
                raise Unusable(
                    f"It needs the {place} parameter {name}, which is never an argument "
                    "and which this connection does not send."
                )
            continue
        if place == "header" and not is_header_name(name):
            raise Unusable(f"{name!r} cannot be the name of a header.")
        schema = converter.convert(document.resolve(_schema_of(parameter)))
        arguments.add(slot_for(parameter, place, document), noted(schema, parameter), is_required)
    return arguments


def _is_barred(place: str, name: str, credentials: Credentials) -> bool:
    if place == "header":
        # CGI servers read an underscore as a hyphen.
        is_barred = _BARRED_HEADERS.fullmatch(re.sub(r"[_.]", "-", name))
        return bool(is_barred) or credentials.reserves(place, name)
    if place == "query":
        return overrides_method(name) or credentials.reserves(place, name)
    return place == "cookie"


def slot_for(parameter: Json, place: str, document: Document) -> Slot:
    name, usual = parameter["name"], "form" if place in ("query", "field") else "simple"
    if document.is_swagger:
        collection = str(parameter.get("collectionFormat"))
        return Slot(name, place, _COLLECTIONS.get(collection, usual), collection == "multi")
    if any("json" in media_type for media_type in mapping(parameter.get("content"))):
        return Slot(name, place, "json")
    style = str(parameter.get("style") or usual)
    return Slot(name, place, style, bool(parameter.get("explode", style == "form")))


def noted(schema: Any, owner: Json) -> Any:
    description = owner.get("description")
    has_note = description and isinstance(description, str) and isinstance(schema, dict)
    return schema | {"description": description} if has_note else schema


def _schema_of(parameter: Json) -> Any:
    for media in mapping(parameter.get("content")).values():
        return mapping(media).get("schema")
    # Swagger writes a parameter's schema into the parameter itself.
    return parameter.get("schema", parameter)
