"""Reading the JSON that a caller sent, within the limits."""

import codecs
from typing import Any

from pydantic_core import from_json

from .refusals import Invalid, TooLarge

MAX_BYTES = 4 * 1024 * 1024
MAX_NESTING = 64


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge("The request is over the limit of 4 MB.")


def parse_object(body: bytes) -> dict[str, Any]:
    """An empty body is an empty object."""
    check_size(len(body))
    too_deep = Invalid(f"The JSON is over the nesting limit of {MAX_NESTING}.")
    try:
        data = from_json(body.removeprefix(codecs.BOM_UTF8).strip() or b"{}", allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise too_deep from None
        raise Invalid(f"The body is not valid JSON: {error}.") from None
    if not isinstance(data, dict):
        raise Invalid("The body must be a JSON object.")
    if body.count(b"[") + body.count(b"{") > MAX_NESTING and is_too_deep(data):
        raise too_deep
    return data


def is_too_deep(data: Any) -> bool:
    level = [data]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)
