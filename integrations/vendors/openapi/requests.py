"""One call's arguments as the parts of a request. No I/O, and no credentials."""

import base64
import mimetypes
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from .arguments import PLACEHOLDER
from .plans import Body, Plan, Slot
from .styles import as_json, as_text, escaped, for_header, for_path, pairs, refused

ACCEPT = "application/json, */*;q=0.8"

Part = tuple[str, tuple[str | None, bytes, str | None]]


@dataclass(slots=True)
class Request:
    url: str = ""
    query: list[str] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=lambda: {"Accept": ACCEPT})
    content: bytes | None = None
    files: list[Part] | None = None


def build(plan: Plan, arguments: dict[str, Any]) -> Request:
    try:
        return _build(plan, arguments)
    except UnicodeEncodeError:
        raise refused("An argument holds a character that is not text.") from None


def _build(plan: Plan, arguments: dict[str, Any]) -> Request:
    request = Request(query=[plan.query] if plan.query else [])
    segments: dict[str, str] = {}
    fields: dict[str, Any] = {}
    whole = []
    for argument, value in arguments.items():
        if not plan.knows(argument):
            raise refused(f"The operation has no argument {argument}.")
        slot = plan.slots.get(argument) or Slot(argument, "field")
        if slot.place == "path":
            segments[slot.name] = for_path(slot, value)
        elif slot.place == "field":
            fields[slot.name] = value
        elif slot.place == "body":
            whole.append(value)
        elif value is not None and slot.place == "header":
            request.headers[slot.name] = for_header(slot, value)
        elif value is not None:
            request.query += _query(plan, slot, value)
    request.url = plan.server + _path(plan.path, segments)
    if plan.body and (whole or fields or plan.body.sent_when_empty):
        _add_body(request, plan.body, whole[0] if whole else fields)
    return request


def _path(template: str, segments: dict[str, str]) -> str:
    try:
        path = PLACEHOLDER.sub(lambda found: segments[found[1]], template)
    except KeyError as missing:
        raise refused(f"{missing.args[0]} is required.") from None
    # Harmless values can still add up to one, as an empty one does in the label style.
    if "/." in path and not {".", ".."}.isdisjoint(path.split("/")):
        raise refused("The arguments would make . or .. a part of the path.")
    return path


def _query(plan: Plan, slot: Slot, value: Any) -> list[str]:
    found = list(pairs(slot, value, escaped))
    # The keys of an exploded object become names of their own.
    if isinstance(value, dict):
        for name in (unquote(name).lower() for name, _ in found):
            if name in plan.reserved or name == "_method":
                raise refused(f"{slot.name} cannot set {name}.")
    return [f"{name}={text}" for name, text in found]


def _add_body(request: Request, body: Body, value: Any) -> None:
    media_type = body.media_type
    if body.kind == "json":
        request.content = as_json(value).encode()
    elif body.kind == "raw":
        _, request.content, _ = _file("body", value)
    else:
        slots = [
            (body.fields.get(name) or Slot(name, "field"), item)
            for name, item in value.items()
            if item is not None
        ]
        if body.kind == "multipart":
            request.files = [part for slot, item in slots for part in _parts(slot, item)]
            return  # httpx writes the media type, with its boundary.
        found = (pair for slot, item in slots for pair in pairs(slot, item, escaped))
        request.content = "&".join(map("=".join, found)).encode()
    request.headers["Content-Type"] = media_type


def _parts(slot: Slot, value: Any) -> list[Part]:
    if slot.style == "file":
        files = value if isinstance(value, list) else [value]
        return [(slot.name, _file(slot.name, each)) for each in files]
    is_json = slot.style == "json" or (slot.style == "auto" and isinstance(value, dict))
    media_type = "application/json" if is_json else None
    return [(name, (None, text.encode(), media_type)) for name, text in pairs(slot, value, str)]


def _file(name: str, value: Any) -> tuple[str, bytes, str]:
    given = value if isinstance(value, dict) else {"text": as_text(value)}
    if ("text" in given) == ("base64" in given):
        raise refused(f"Give {name} either text or base64.")
    if "text" in given:
        content = given["text"].encode()
    else:
        try:
            content = base64.b64decode("".join(given["base64"].split()), validate=True)
        except ValueError:
            raise refused(f"The base64 of {name} is not valid.") from None
    filename = given.get("filename") or name
    media_type = given.get("content_type") or mimetypes.guess_type(filename)[0]
    header = Slot(f"The content_type of {name}", "header")
    return filename, content, for_header(header, media_type or "application/octet-stream")
