"""The catalogue of integrations: shipped vendors, entry points and dotted paths in settings."""

import inspect
import pkgutil
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from traceback import walk_tb
from typing import Any

from django.conf import settings

from . import vendors
from .sdk import (
    BaseIntegration,
    BaseIntegrationManager,
)
from .sdk.entries import Entry, entry_of

__all__ = ["Entry", "Registry", "registry"]

ENTRY_POINT_GROUP = "tidegate.integrations"


@dataclass
class Registry:
    integrations: dict[str, Entry] = field(default_factory=dict)
    types: dict[str, type[BaseIntegration]] = field(default_factory=dict)
    # Why each plug-in that could not be imported is missing. The others still work.
    unavailable: dict[str, str] = field(default_factory=dict)
    # Wrong declarations, which fail the system check.
    faults: list[str] = field(default_factory=list)

    def find_type(self, spelling: str) -> str | None:
        """The id of a type, however its case and separators were typed."""
        if spelling in self.types:
            return spelling
        return next((id for id in self.types if _folded(id) == _folded(spelling)), None)

    def search(self, query: str) -> list[Entry]:
        """The integrations that have every word, in the order of their types and names."""
        found = (entry for entry in self.integrations.values() if entry.matches(query))
        return sorted(found, key=lambda entry: (entry.type_name, entry.name.casefold()))


@cache
def registry() -> Registry:
    built = Registry()
    classes = list(dict.fromkeys(_discover(built)))
    integrations = [cls for cls in classes if issubclass(cls, BaseIntegration)]
    managers = [cls for cls in classes if issubclass(cls, BaseIntegrationManager)]
    declared = [cls.INTEGRATION_MANAGER for cls in integrations]
    for cls in integrations:
        try:
            _add(built, entry_of(cls, _manager_for(cls, managers, declared)))
        except Exception as error:
            built.faults.append(f"{_path(cls)}: {error}")
    return built


def _sources() -> Iterator[tuple[str, Callable[[], Any]]]:
    for module in pkgutil.iter_modules(vendors.__path__, f"{vendors.__name__}."):
        yield module.name, partial(pkgutil.resolve_name, module.name)
    for point in entry_points(group=ENTRY_POINT_GROUP):
        yield point.value, point.load
    for path in [*settings.CATALOG_INTEGRATION_PLUGINS, *settings.CATALOG_INTEGRATION_MANAGERS]:
        yield path, partial(pkgutil.resolve_name, path)


def _discover(built: Registry) -> Iterator[type]:
    for name, load in _sources():
        try:
            found = load()
        except (Exception, SystemExit) as error:
            built.unavailable[name] = f"{type(error).__name__}: {error}{_place(error)}"
            continue
        if inspect.ismodule(found):
            package = found.__name__.partition(".")[0]
            classes = [
                cls
                for cls in vars(found).values()
                if _is_registrable(cls)
                and cls.__module__.partition(".")[0] == package
                and not cls.__module__.startswith("integrations.sdk")
                and (issubclass(cls, BaseIntegrationManager) or _means_to_be_one(cls))
            ]
            if not classes:
                built.unavailable[name] = "It has no integration with a TYPE, and no manager."
            yield from classes
        elif _is_registrable(found):
            yield found
        else:
            built.faults.append(f"{name}: it is not an integration, a manager or a module")


def _place(error: BaseException) -> str:
    """The last line of a module's or a class's body that ran, for the plug-in's author."""
    frames = [(frame.f_code, line) for frame, line in walk_tb(error.__traceback__)]
    bodies = [
        f" ({Path(code.co_filename).parent.name}/{Path(code.co_filename).name}, line {line})"
        for code, line in frames
        if not code.co_flags & inspect.CO_OPTIMIZED  # Only functions have this flag.
    ]
    return bodies[-1] if bodies else ""


def _means_to_be_one(cls: type) -> bool:
    """A class that forgot its TYPE is reported. A base that only shares code has no NAME."""
    return "TYPE" in vars(cls) or ("NAME" in vars(cls) and not cls.__subclasses__())


def _is_registrable(value: Any) -> bool:
    return inspect.isclass(value) and issubclass(value, BaseIntegration | BaseIntegrationManager)


def _manager_for(
    cls: type[BaseIntegration], registered: list[type[BaseIntegrationManager]], declared: list[Any]
) -> type[BaseIntegrationManager] | None:
    base = cls.INTEGRATION_MANAGER
    if base is None:
        return None
    if not (inspect.isclass(base) and issubclass(base, BaseIntegrationManager)):
        raise TypeError("INTEGRATION_MANAGER must be a subclass of BaseIntegrationManager")
    # A manager that another type declares serves that type, even if it extends this one's.
    candidates = [
        manager
        for manager in {base, *registered}
        if next((parent for parent in manager.__mro__ if parent in declared), None) is base
        and not inspect.isabstract(manager)
    ]
    deepest = [m for m in candidates if not any(o != m and issubclass(o, m) for o in candidates)]
    if len(deepest) != 1:
        names = ", ".join(sorted(map(_path, deepest))) or "none"
        raise TypeError(f"exactly one subclass of {base.__name__} must be registered, not {names}")
    return deepest[0]


def _add(built: Registry, entry: Entry) -> None:
    if other := built.integrations.get(entry.id):
        raise TypeError(f"TYPE {entry.id!r} is already taken by {_path(other.cls)}")
    for type_id, declaration in entry.types.items():
        if not re.fullmatch(r"[\w.-]{1,100}", type_id):
            raise TypeError(f"the type id {type_id!r} cannot be part of an address")
        if (owner := built.types.get(type_id, declaration)) is not declaration:
            raise TypeError(f"the type id {type_id!r} is already taken by {_path(owner)}")
    built.integrations[entry.id] = entry
    built.types.update(entry.types)


def _folded(type_id: str) -> str:
    return re.sub("[ _]", "-", type_id.strip().lower())


def _path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"
