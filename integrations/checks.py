from typing import Any

from django.conf import settings
from django.core import checks

from . import vendors
from .registry import registry


@checks.register("integrations")
def check_registry(**_: Any) -> list[checks.CheckMessage]:
    found = registry()
    return [
        *(checks.Error(fault, id="integrations.E001") for fault in found.faults),
        *(
            checks.Warning(f"The plug-in {name} is unavailable: {why}", id="integrations.W001")
            for name, why in found.unavailable.items()
        ),
    ]


@checks.register(checks.Tags.security, deploy=True)
def check_public_url(**_: Any) -> list[checks.CheckMessage]:
    """Django's own warnings name settings, all of which follow from this variable."""
    if settings.PUBLIC_URL.startswith("https://"):
        return []
    hint = "Serve Tidegate behind TLS. That also mends the warnings on cookies, SSL and HSTS."
    return [checks.Warning("TIDEGATE_PUBLIC_URL is not https.", hint, id="integrations.W002")]


@checks.register("integrations")
def check_descriptions(**_: Any) -> list[checks.CheckMessage]:
    """Of shipped tools only. A plug-in's contract tests check its own."""
    return [
        checks.Error(f"{entry.id}.{name}: {part} has no description", id="integrations.E002")
        for entry in registry().integrations.values()
        if entry.cls.__module__.startswith(vendors.__name__)
        for name, spec in entry.tools.items()
        for part in spec.undescribed
    ]
