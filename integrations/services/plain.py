"""Whatever an integration returns, as plain JSON data that any database can store."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

import httpx
from pydantic import Secret, SecretBytes, SecretStr
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from ..sdk.scrubbing import MASK, Scrubber
from ..sdk.text import NOT_TEXT


def to_plain(value: Any, scrubber: Scrubber) -> tuple[Any, str]:
    """The value as scrubbed data, and that data as JSON text."""
    data = to_jsonable_python(
        value, fallback=_own_object, bytes_mode="base64", inf_nan_mode="null", by_alias=True
    )
    try:
        text = json_text(data)
        if "\\u0000" not in text and not scrubber.finds(text):
            return data, text
    except PydanticSerializationError:
        pass  # A lone surrogate, which `storable` replaces.
    data = scrubber.content(storable(data))
    return data, json_text(data)


def to_safe_json(value: Any, scrubber: Scrubber) -> str | None:
    """JSON text in one pass, or None if the value needs the care of `to_plain`."""
    try:
        text = to_json(
            value, fallback=_own_object, bytes_mode="base64", inf_nan_mode="null"
        ).decode()
    except PydanticSerializationError:
        return None
    return None if "\\u0000" in text or scrubber.finds(text) else text


def json_text(data: Any) -> str:
    return to_json(data, inf_nan_mode="null").decode()


def fingerprint(data: Any) -> str:
    """Equal for equal data, in whatever order a database returns its keys."""
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def is_storable(text: str) -> bool:
    """Much faster than a search for the characters."""
    try:
        return "\x00" not in text and (text.isascii() or bool(text.encode()))
    except UnicodeEncodeError:
        return False


def storable(data: Any) -> Any:
    """Replace the characters that PostgreSQL or UTF-8 cannot hold."""
    if isinstance(data, str):
        return NOT_TEXT.sub("\ufffd", data)
    if isinstance(data, dict):
        return {storable(key): storable(item) for key, item in data.items()}
    if isinstance(data, list):
        return [storable(item) for item in data]
    return data


def _own_object(value: Any) -> Any:
    if isinstance(value, SecretStr | SecretBytes | Secret):
        return MASK
    if isinstance(value, httpx.Response):
        raise TypeError("It returned an HTTP response, which is not data. Return its json().")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable):
        return list(value)
    names = getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
    public = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return public or str(value)
