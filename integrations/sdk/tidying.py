"""Settings as people type them, made ready for their model or refused with the cause."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic_core import InitErrorDetails, PydanticCustomError

from .addresses import host_of
from .fields import FieldSpec, texts_in
from .text import NOT_TEXT

_PASSWORD_IN_URL = re.compile(r"(?i)^[a-z][a-z0-9+.-]*://[^/?#\s]*:[^/?#\s]*@")
_NO_PASSWORD = "Take the user name and password out of the address."


def tidy_all(
    fields: tuple[FieldSpec, ...],
    values: Mapping[str, Any],
    path: tuple[str, ...],
    problems: list[InitErrorDetails],
) -> dict[str, Any]:
    known = {field.name: field for field in fields}
    tidied = dict(values)
    for name, value in values.items():
        field = known.get(name)
        try:
            if field is None:
                if path:  # A nested model may be a plain one that would ignore a misspelling.
                    raise ValueError("There is no such setting.")
            elif field.kind == "model" and isinstance(value, Mapping):
                tidied[name] = tidy_all(field.children, value, (*path, name), problems)
            else:
                tidied[name] = _tidy(field, value)
                if field.required and tidied[name] == "":
                    raise ValueError("This is required.")
        except ValueError as problem:
            error = PydanticCustomError("setting", "{reason}", {"reason": str(problem)})
            problems.append({"type": error, "loc": (*path, name), "input": None})
    return tidied


def _tidy(field: FieldSpec, value: Any) -> Any:
    if field.kind == "list" and isinstance(value, list):
        return [_tidy(field, item) for item in value]
    if field.kind == "map" and isinstance(value, Mapping):
        return {str(key).strip(): _tidy(field, item) for key, item in value.items()}
    if not isinstance(value, str):
        if not field.secret and any(map(_PASSWORD_IN_URL.match, texts_in(value))):
            raise ValueError(_NO_PASSWORD)
        return value
    if NOT_TEXT.search(value):
        raise ValueError("This holds a character that is not text.")
    if field.secret:
        return value
    text = value.strip()
    if _PASSWORD_IN_URL.match(text):
        raise ValueError(_NO_PASSWORD)
    if field.kind == "choice" and text not in field.choices:
        return next((c for c in field.choices if str(c).lower() == text.lower()), text)
    if not text and field.nullable and field.kind not in ("list", "map"):
        return None
    return _tidy_address(field, text) if field.address and text else text


def _tidy_address(field: FieldSpec, address: str) -> str:
    scheme, separator, rest = address.partition("://")
    if not separator and field.needs_scheme:
        raise ValueError("The address has no scheme. Start it with https:// or http://.")
    if not separator and address.startswith("/"):
        return address
    authority = re.split("[/?#]", rest if separator else address)[0]
    if "@" in authority:
        raise ValueError(_NO_PASSWORD)
    if not host_of(address) or re.search(r"[\s\\]", authority):
        raise ValueError("This is not a valid address. Check its host name and port.")
    if not separator:
        return address.rstrip("/")
    # Authors append "/path" to a base. Elsewhere a final slash can name another resource.
    if field.name.lower().endswith("base_url") or rest.rstrip("/") == authority:
        rest = rest.rstrip("/")
    return f"{scheme.lower()}://{rest}"
