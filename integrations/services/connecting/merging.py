"""Write-only settings: what is shown of them, and how a change is laid over them."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...sdk.fields import FieldSpec, leaves

Fields = tuple[FieldSpec, ...]
Values = Mapping[str, Any]

_BLANK: tuple[Any, ...] = (None, "", [], {})


def merge(fields: Fields, saved: Values, submitted: Values) -> dict[str, Any]:
    """Absent keeps a value, null clears it, and blank keeps a secret. Models and maps merge."""
    known = {field.name: field for field in fields}
    # A setting that the integration no longer has is dropped.
    merged = {name: value for name, value in saved.items() if name in known}
    for name, value in submitted.items():
        field = known.get(name)
        before = merged.get(name)
        before = before if isinstance(before, Mapping) else {}
        if field is None:
            merged[name] = value  # For validation to refuse.
        elif value is None and not field.nullable:
            merged.pop(name, None)
        elif field.kind == "model" and isinstance(value, Mapping):
            merged[name] = merge(field.children, before, value)
        elif field.kind == "map" and isinstance(value, Mapping):
            changes = {
                k: v for k, v in value.items() if not (field.secret and v == "" and k in before)
            }
            merged[name] = {k: v for k, v in {**before, **changes}.items() if v is not None}
        elif value is None or not (field.secret and value in _BLANK):
            merged[name] = value
    return merged


def without_secrets(fields: Fields, values: Values) -> dict[str, Any]:
    """What may be shown. A map of secrets keeps its keys, with blank values."""
    shown: dict[str, Any] = {}
    for field in fields:
        value = values.get(field.name)
        if field.kind == "model" and isinstance(value, Mapping):
            shown[field.name] = without_secrets(field.children, value)
        elif field.kind == "map" and field.secret and isinstance(value, Mapping):
            shown[field.name] = dict.fromkeys(value, "")
        elif field.name in values and not field.secret:
            shown[field.name] = value
    return shown


def secret_paths(fields: Fields, values: Values) -> Iterator[tuple[tuple[str, ...], FieldSpec]]:
    """Where a secret is saved. A tuple, because a map's key may hold a dot."""
    for dotted, field, value in leaves(fields, values):
        path = tuple(dotted.split("."))
        if field.kind == "map" and field.secret and isinstance(value, Mapping):
            yield from (((*path, key), field) for key, item in value.items() if item not in _BLANK)
        elif field.secret and value not in _BLANK:
            yield path, field


def sets_or_clears(submitted: Any, path: tuple[str, ...]) -> bool:
    for part in path:
        if not isinstance(submitted, Mapping) or part not in submitted:
            return False
        submitted = submitted[part]
        if submitted is None:
            return True
    return submitted not in _BLANK
