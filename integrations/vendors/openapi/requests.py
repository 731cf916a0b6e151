"""One call's arguments as the parts of a request. No I/O."""

import base64
import mimetypes
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from .arguments import PLACEHOLDER
from .plans import Body, Plan, Slot
from .reserved import overrides_method
from .styles import as_json, as_text, escaped, for_header, for_path, pairs, refused

ACCEPT = "application/json, */*;q=0.8"
_BYTES = "application/octet-stream"

Part = tuple[str, tuple[str | None, bytes, str | None]]


@dataclass(slots=True)
class Request:
    url: str = ""
    query: list[str] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=lambda: {"Accept": ACCEPT})
    content: bytes | None = None
    files: list[Part] | None = None


def build(plan: Plan, arguments: dict[str, Any], key: str = "") -> Request:
    """`key` is the API key, for a form that has a field for it."""
    try:
        return _build(plan, arguments, key)
    except UnicodeEncodeError:
        raise refused("An argument holds a character that is not text.") from None


def _build(plan: Plan, arguments: dict[str, Any], key: str) -> Request:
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
    body = plan.body
    if body and (whole or fields or body.sent_when_empty or body.key_field):
        value = whole[0] if whole else fields
        if body.key_field:
            value = value | {body.key_field: key}
        _add_body(request, plan, body, value)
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
            if plan.credentials.reserves("query", name) or overrides_method(name):
                raise refused(f"{slot.name} cannot set {name}.")
    return [f"{name}={text}" for name, text in found]


def _add_body(request: Request, plan: Plan, body: Body, value: Any) -> None:
    media_type = body.media_type
    if body.kind == "json":
        _check_fields(plan, value if isinstance(value, dict) else ())
        request.content = as_json(value).encode()
    elif body.kind == "raw":
        _, request.content, media_type = _file(body.fields["body"], value)
    else:
        slots = [
            (body.fields.get(name) or Slot(name, "field"), item)
            for name, item in value.items()
            if item is not None
        ]
        if body.kind == "multipart":
            request.files = [part for slot, item in slots for part in _parts(slot, item)]
            _check_fields(plan, (name for name, _ in request.files))
            return  # httpx writes the media type, with its boundary.
        found = [pair for slot, item in slots for pair in pairs(slot, item, escaped)]
        _check_fields(plan, (unquote(name) for name, _ in found))
        request.content = "&".join(map("=".join, found)).encode()
    request.headers["Content-Type"] = media_type


def _check_fields(plan: Plan, names: Iterable[str]) -> None:
    if not plan.writes and any(map(overrides_method, names)):
        raise refused("A read cannot set _method.")


def _parts(slot: Slot, value: Any) -> list[Part]:
    if isinstance(value, list) and slot.explode and slot.style not in ("json", "deepObject"):
        # Each item is a part, and one that has a structure of its own is JSON.
        return [_part(slot, item) for item in value]
    if slot.style in ("file", "fileOrValue", "auto"):
        return [_part(slot, value)]
    media_type = "application/json" if slot.style == "json" else None
    return [(name, (None, text.encode(), media_type)) for name, text in pairs(slot, value, str)]


def _part(slot: Slot, value: Any) -> Part:
    is_file = isinstance(value, dict) and not value.keys().isdisjoint(("text", "base64"))
    if slot.style == "file" or (slot.style == "fileOrValue" and is_file):
        return slot.name, _file(slot, value)
    media_type = "application/json" if isinstance(value, dict | list) else None
    return slot.name, (None, as_text(value).encode(), media_type)


def _file(slot: Slot, value: Any) -> tuple[str, bytes, str]:
    name = slot.name
    given = value if isinstance(value, dict) else {"text": as_text(value)}
    if not all(isinstance(each, str) for each in given.values()):
        raise refused(f"The fields of the file {name} must be text.")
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
    media_type = _media_type(slot, given.get("content_type"), filename)
    return filename, content, for_header(Slot(f"The content_type of {name}", "header"), media_type)


def _media_type(slot: Slot, given: str | None, filename: str) -> str:
    declared = slot.media_types or ("*/*",)
    exact = [each for each in declared if "*" not in each]
    guessed = mimetypes.guess_type(filename)[0]
    for candidate in [given] if given else [guessed, *exact, _BYTES, "text/plain"]:
        if candidate and any(_is_within(candidate, each) for each in declared):
            return candidate
    raise refused(f"Give {slot.name} a content_type that matches {' or '.join(declared)}.")


def _is_within(media_type: str, declared: str) -> bool:
    name, pattern = (each.partition(";")[0].strip().lower() for each in (media_type, declared))
    return "*" not in name and fnmatchcase(name, pattern)
