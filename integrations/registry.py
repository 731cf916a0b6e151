"""The catalogue of integrations: shipped vendors, entry points and dotted paths in settings."""

import inspect
import pkgutil
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from importlib.metadata import entry_points
from pathlib import Path
from traceback import walk_tb
from typing import Any
from xml.etree import ElementTree

from django.conf import settings

from . import vendors
from .sdk import (
    BaseIntegration,
    BaseIntegrationManager,
    BaseOAuthIntegration,
    BaseToolProvidingIntegration,
    RequiredFieldsModel,
)
from .sdk.base import fields_for, settings_model
from .sdk.fields import FieldSpec, Schema
from .sdk.introspection import ToolSpec, tools_of, types_of
from .sdk.settings import settings_schema

ENTRY_POINT_GROUP = "tidegate.integrations"
MAX_ICON_BYTES = 50_000

_USUAL_STEPS = ("Fill in the form, and press Test connection.", "When the test passes, press Save.")
_USUAL_OAUTH_STEPS = (
    "Register an OAuth application in the other system, with the callback `{callback_url}`.",
    "Fill in the form, press Connect, and agree to what the other system asks.",
)


@dataclass(frozen=True)
class Entry:
    """A registered integration, read once."""

    cls: type[BaseIntegration]
    types: dict[str, type[BaseIntegration]]
    tools: dict[str, ToolSpec]
    fields: tuple[FieldSpec, ...]
    config_schema: Schema
    manager: type[BaseIntegrationManager] | None
    # The text of an SVG, or nothing. A plug-in wrote it, so show it only as an image.
    icon: str = ""

    @property
    def id(self) -> str:
        return self.cls.TYPE

    @property
    def name(self) -> str:
        return self.cls.NAME

    @property
    def description(self) -> str:
        return " ".join(inspect.cleandoc(self.cls.__doc__ or "").split("\n\n")[0].split())

    @property
    def type_id(self) -> str:
        return next(iter(self.types))

    @property
    def type_name(self) -> str:
        return self.cls.INTEGRATION_TYPE_NAME

    @property
    def visible_fields(self) -> tuple[FieldSpec, ...]:
        return tuple(field for field in self.fields if not field.hidden)

    @property
    def oauth(self) -> type[BaseOAuthIntegration] | None:
        return self.cls if issubclass(self.cls, BaseOAuthIntegration) else None

    @property
    def uses_oauth(self) -> bool:
        """For templates, which would call the class that `oauth` gives."""
        return self.oauth is not None

    @property
    def provides_tools(self) -> bool:
        return issubclass(self.cls, BaseToolProvidingIntegration)

    @cached_property
    def skill(self) -> str:
        """The Markdown card beside its code: `name.md` for `name.py`, or its package's SKILL.md."""
        return _beside(self.cls, "SKILL.md")

    @property
    def syncs(self) -> bool:
        return self.manager is not None

    def setup_steps(self, callback_url: str) -> list[str]:
        usual = _USUAL_OAUTH_STEPS if self.oauth else _USUAL_STEPS
        steps = self.cls.SETUP_STEPS or usual
        return [step.replace("{callback_url}", callback_url) for step in steps]

    def matches(self, query: str) -> bool:
        """Whether each word is in its name, type or description, or in what its tools are for."""
        parts = [self.name, self.id, self.type_name, self.description, *self.tools]
        parts += (case for tool in self.tools.values() for case in tool.options.use_cases)
        parts += ["sync" * self.syncs, "oauth" * self.uses_oauth]
        text = " ".join(parts).casefold()
        # A short word keeps its "s": it is more often a name than a plural.
        words = re.findall(r"[^\W_]+", query.casefold())
        return all((word.removesuffix("s") if word[4:] else word) in text for word in words)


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
            _add(built, _read(cls, _manager_for(cls, managers, declared)))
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


def _read(cls: type[BaseIntegration], manager: type[BaseIntegrationManager] | None) -> Entry:
    if not re.fullmatch(r"[\w.-]{1,100}", str(getattr(cls, "TYPE", "") or "")):
        raise TypeError("TYPE must be 1 to 100 letters, digits, dots, dashes or underscores")
    if not isinstance(getattr(cls, "NAME", None), str):
        raise TypeError("NAME must be set")
    if inspect.isabstract(cls):
        raise TypeError(f"it does not implement {', '.join(sorted(cls.__abstractmethods__))}")
    model = settings_model(cls)
    if not (inspect.isclass(model) and issubclass(model, RequiredFieldsModel)):
        raise TypeError("CONFIGURATION_ARGS must be a subclass of RequiredFieldsModel, or None")
    if cls.__init__ is not object.__init__:
        try:
            inspect.signature(cls.__init__).bind(None)
        except TypeError:
            raise TypeError("__init__ must take no arguments") from None
    steps = cls.SETUP_STEPS
    if not (isinstance(steps, list | tuple) and all(isinstance(step, str) for step in steps)):
        raise TypeError("SETUP_STEPS must be a list of strings, one for each step")
    fields, schema = fields_for(cls), settings_schema(model)
    for hidden in (each for each in fields if each.hidden):
        if hidden.required:
            raise TypeError(f"the hidden setting {hidden.name!r} needs a default")
        schema["properties"][hidden.name] |= {"hidden": True, "writeOnly": True}
    return Entry(cls, types_of(cls), tools_of(cls), fields, schema, manager, _icon(cls))


def _beside(cls: type, shared_name: str) -> str:
    """The text of the file that is named like its module, or else of its package's."""
    source = Path(getattr(sys.modules.get(cls.__module__), "__file__", None) or "-")
    files = (source.with_suffix(Path(shared_name).suffix), source.with_name(shared_name))
    return next((file.read_text("utf-8-sig") for file in files if file.is_file()), "")


def _icon(cls: type[BaseIntegration]) -> str:
    svg = str(cls.ICON or _beside(cls, "icon.svg")).strip()
    if not svg:
        return ""
    if len(svg.encode()) > MAX_ICON_BYTES:
        raise TypeError(f"its icon is over {MAX_ICON_BYTES:,} bytes")
    try:
        root = ElementTree.fromstring(svg).tag
    except ElementTree.ParseError as error:
        raise TypeError(f"its icon is not the text of an SVG: {error}") from None
    if root != "{http://www.w3.org/2000/svg}svg":
        raise TypeError('its icon must start with <svg xmlns="http://www.w3.org/2000/svg">')
    return svg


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
