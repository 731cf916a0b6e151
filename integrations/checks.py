from collections.abc import Iterator
from typing import Any

from django.core import checks

from . import vendors
from .registry import registry
from .sdk.introspection import ToolSpec


@checks.register()
def check_registry(**_: Any) -> list[checks.CheckMessage]:
    found = registry()
    return [
        *(checks.Error(fault, id="integrations.E001") for fault in found.faults),
        *(
            checks.Warning(f"The plug-in {name} is unavailable: {why}", id="integrations.W001")
            for name, why in found.unavailable.items()
        ),
    ]


@checks.register()
def check_descriptions(**_: Any) -> list[checks.CheckMessage]:
    """A model chooses by description. Plug-ins are their authors' business."""
    return [
        checks.Error(f"{entry.id}.{name}: {part} has no description", id="integrations.E002")
        for entry in registry().integrations.values()
        if entry.cls.__module__.startswith(vendors.__name__)
        for name, spec in entry.tools.items()
        for part in _undescribed(spec)
    ]


def _undescribed(spec: ToolSpec) -> Iterator[str]:
    if not spec.description:
        yield "the tool"
    for name, schema in spec.input_schema["properties"].items():
        if not schema.get("description"):
            yield f"the argument {name!r}"
