"""pydantic's errors as messages for people, with no input value in them."""

from pydantic import ValidationError

from ..sdk.scrubbing import MASK, Scrubber
from .plain import storable

MAX_ERRORS = 20
_REWORDED = {
    "missing": "This is required.",
    "extra_forbidden": "There is no such field.",
    "dict_type": "Give an object of names and values.",
    "model_type": "Give an object of names and values.",
}


def messages_by_field(
    error: ValidationError, scrubber: Scrubber, *prefix: str
) -> dict[str, list[str]]:
    errors: dict[str, list[str]] = {}
    for item in error.errors(include_url=False)[:MAX_ERRORS]:
        message = _REWORDED.get(item["type"], item["msg"])
        if item["type"] in ("value_error", "assertion_error"):
            # The author wrote this one, and may have quoted the value.
            message = scrubber.message(message.partition(", ")[2])
            if isinstance(typed := item["input"], str) and len(typed) > 3:
                message = message.replace(typed, MASK)
        path = ".".join([*prefix, *(str(part)[:100] for part in item["loc"])]) or "body"
        errors.setdefault(scrubber.content(storable(path)), []).append(_sentence(message))
    return errors


def _sentence(message: str) -> str:
    return str(storable(message if message.endswith((".", "?", "!")) else f"{message}."))
