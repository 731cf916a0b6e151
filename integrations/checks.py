from typing import Any

from django.core import checks

from .registry import registry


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
