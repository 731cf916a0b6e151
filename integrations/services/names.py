"""Names that people type, and the fixed slugs made from them."""

import re
from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.utils.text import slugify

from .plain import storable
from .refusals import Invalid

MAX_NAME_LENGTH = 100

_BARE_ADDRESS = re.compile(r"\b(\d+(\.\d+){3}|localhost)(?![\w.-])|(:[\da-f]*){2}")


def clean_name(typed: str) -> str:
    name = " ".join(storable(typed).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise Invalid.field("name", f"Give a name of 1 to {MAX_NAME_LENGTH} characters.")
    return name


def has_bare_address(name: str) -> bool:
    """An IP address of either version, or localhost."""
    return bool(_BARE_ADDRESS.search(name))


def free_slug(
    name: str, siblings: QuerySet[Any], *, length: int, fallback: str, reserved: Iterable[str] = ()
) -> str:
    # No underscore, which separates a connection's slug from its tool's name.
    words = re.sub("[_./:]", " ", name)
    stem = (slugify(words) or slugify(fallback.replace("_", " ")) or "x")[:length].strip("-")
    taken = {*siblings.filter(slug__startswith=stem).values_list("slug", flat=True), *reserved}
    candidates = (f"{stem}-{n}" if n > 1 else stem for n in range(1, len(taken) + 2))
    return next(slug for slug in candidates if slug not in taken)
