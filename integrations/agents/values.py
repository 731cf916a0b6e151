"""A result as the objects that its tool declares.

They are rebuilt from scrubbed data: the tool's own objects may hold a credential or a client.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter

from ..sdk import Undoable


class Data(dict[str, Any]):
    """Stands in for an object of a class that cannot be rebuilt, so attributes work too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def rebuilt(declared: Callable[..., Any], data: Any) -> Any:
    try:
        return _with_attributes(_adapter(declared).validate_python(data, strict=False))
    except Exception:  # No usable annotation, or the result was cut or scrubbed out of shape.
        return _with_attributes(data)


@cache
def _adapter(declared: Callable[..., Any]) -> TypeAdapter[Any]:
    annotation = get_type_hints(declared)["return"]
    return TypeAdapter(
        get_args(annotation)[0] if get_origin(annotation) is Undoable else annotation
    )


def _with_attributes(value: Any) -> Any:
    if type(value) is dict:
        return Data({key: _with_attributes(item) for key, item in value.items()})
    return [*map(_with_attributes, value)] if type(value) is list else value
