"""Secrets that are kept elsewhere: put into settings for each use, and taken out for storing."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...sdk.fields import FieldSpec
from ...sdk.settings import secrets_in
from . import secret_stores
from .merging import Fields, Values

# Takes the place of a value that cannot be read, so that a connection can still be shown and
# edited, and keeps its tools. Settings that hold it are never used.
_STAND_IN = "stand-in"
_REMEMBERED = 4

# The latest values of each reference, because the other system may still echo an old one.
_seen: dict[str, tuple[str, ...]] = {}


class Reading(NamedTuple):
    text: str = _STAND_IN
    problem: str = ""


class Place(NamedTuple):
    """Where a secret goes. A map's value has the map's field."""

    path: tuple[str, ...]
    field: FieldSpec


@dataclass(frozen=True, repr=False)
class References:
    """A connection's references by their settings' dotted paths, and what each held when read."""

    by_path: Mapping[str, str] = field(default_factory=dict)
    readings: Mapping[str, Reading] = field(default_factory=dict)

    @classmethod
    def read(cls, by_path: Mapping[str, str], known: References | None = None) -> References:
        """This blocks, unless all of them are `known`."""
        earlier = known.readings if known else {}
        return cls(by_path, {each: earlier.get(each) or _read(each) for each in by_path.values()})

    @property
    def problems(self) -> dict[str, str]:
        found = {path: self.readings[each].problem for path, each in self.by_path.items()}
        return {path: problem for path, problem in found.items() if problem}

    @property
    def problem(self) -> str:
        return " ".join(dict.fromkeys(self.problems.values()))

    def refused(self, why: str) -> References:
        """The same, after their values have failed validation."""
        problem = f"The value of {' or '.join(self.readings)} does not fit. {why}"
        return replace(self, readings=dict.fromkeys(self.readings, Reading(problem=problem)))

    def put_into(self, fields: Fields, values: Values) -> dict[str, Any]:
        for place, reference in self._places(fields):
            values = _with(values, place.path, _parsed(place.field, self.readings[reference].text))
        return dict(values)

    def taken_from(self, fields: Fields, values: Values) -> dict[str, Any]:
        for place, _ in self._places(fields):
            values = _without(values, place.path)
        return dict(values)

    def recent_values(self, fields: Fields) -> list[str]:
        return [
            secret
            for (_, spec), reference in self._places(fields)
            for text in _seen.get(reference, ())
            for secret in secrets_in((spec,), {spec.name: _parsed(spec, text)})
        ]

    def _places(self, fields: Fields) -> Iterator[tuple[Place, str]]:
        for dotted, reference in self.by_path.items():
            if place := place_of(fields, dotted):
                yield place, reference


def place_of(fields: Fields, dotted: str) -> Place | None:
    """None unless the path names a secret that a person could type."""
    name, _, rest = dotted.partition(".")
    spec = next((each for each in fields if each.name == name and not each.hidden), None)
    if spec and spec.kind == "model":
        inner = place_of(spec.children, rest)
        return inner and Place((name, *inner.path), inner.field)
    if spec and spec.secret and spec.kind == "map":
        return Place((name, rest.strip()), spec) if rest.strip() else None
    return Place((name,), spec) if spec and spec.secret and not rest else None


def _read(reference: str) -> Reading:
    try:
        text = secret_stores.read(reference)
    except secret_stores.Unusable as error:
        return Reading(problem=f"The reference {reference} cannot be read. {error}")
    _seen[reference] = tuple(dict.fromkeys((text, *_seen.get(reference, ()))))[:_REMEMBERED]
    return Reading(text)


def _parsed(spec: FieldSpec, text: str) -> Any:
    """As the form reads it. Text that is not of its kind stays text, for validation to refuse."""
    if spec.kind == "list":
        return [line for line in text.splitlines() if line.strip()]
    if spec.kind == "json":
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def _with(values: Any, path: tuple[str, ...], secret: Any) -> Any:
    if not path:
        return secret
    values = values if isinstance(values, Mapping) else {}
    return {**values, path[0]: _with(values.get(path[0]), path[1:], secret)}


def _without(values: Any, path: tuple[str, ...]) -> Any:
    if not isinstance(values, Mapping) or path[0] not in values:
        return values
    if path[1:]:
        return {**values, path[0]: _without(values[path[0]], path[1:])}
    return {name: value for name, value in values.items() if name != path[0]}
