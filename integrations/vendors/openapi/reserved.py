"""The names that an agent may not set: credentials, and overrides of the method."""

import re
from collections.abc import Iterable


class Credentials:
    """Each is a place and a name: a header `Key` says nothing about a query's `key`."""

    def __init__(self, declared: Iterable[tuple[str, str]], own: tuple[str, str] | None) -> None:
        self._own = own
        self._reserved = {
            (place, spelling)
            for place, name in [*declared, *([own] if own else [])]
            for spelling in _spellings(name)
        }

    @property
    def key_name(self) -> str | None:
        return self._own[1] if self._own else None

    def reserves(self, place: str, name: str) -> bool:
        return any((place, spelling) in self._reserved for spelling in _spellings(name))

    def supplies(self, place: str, name: str) -> bool:
        if self._own is None or self._own[0] != place:
            return False
        return name.lower() == self._own[1].lower() if place == "header" else name == self._own[1]


def overrides_method(name: str) -> bool:
    """For a name in a query or a form."""
    return "_method" in _spellings(name)


def _spellings(name: str) -> set[str]:
    """What a server may take it for. PHP skips leading spaces and reads `.` and ` ` as `_`."""
    name = name.lower().partition("\0")[0]
    return {re.sub(r"[. \[]", "_", each) for each in (name, name.lstrip())}
