"""An integration as the catalogue shows it, read from its class and checked."""

import inspect
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from .base import BaseIntegration, fields_for, settings_model
from .fields import FieldSpec, Schema
from .introspection import ToolSpec, signature_of, tools_of, types_of
from .oauth import BaseOAuthIntegration
from .providers import BaseToolProvidingIntegration
from .settings import RequiredFieldsModel, settings_schema
from .sync import BaseIntegrationManager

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


def entry_of(cls: type[BaseIntegration], manager: type[BaseIntegrationManager] | None) -> Entry:
    """Raises TypeError, naming what is wrong with the declaration."""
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
            signature_of(cls.__init__).bind(None)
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
