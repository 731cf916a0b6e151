"""Reading an integration class: which types it implements and which tools it has."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Annotated, Any, TypedDict, cast, get_type_hints

import docstring_parser
from pydantic import ConfigDict, Field, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import to_json

from .base import BaseIntegration
from .fields import Schema
from .masking import masked
from .schemas import WithoutAliases
from .tools import TOOL_MARK, UNDO_MARK, ToolOptions

_TYPE_MARKS = {"INTEGRATION_TYPE_NAME", "INTEGRATION_TYPE_ID", "INTEGRATION_MANAGER"}


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    input_schema: Schema
    options: ToolOptions
    # Turns JSON arguments into the method's keyword arguments, or raises ValidationError.
    validate: Callable[[Any], dict[str, Any]]
    undo_method: str | None = None
    # A provider's tool, which is not a method.
    is_provided: bool = False
    needs_review: bool = False

    def masked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as they may be logged, without those that are declared as passwords."""
        return masked(arguments, self.input_schema) if self._has_passwords else arguments

    @cached_property
    def _has_passwords(self) -> bool:
        return b'"format":"password"' in to_json(self.input_schema)

    @property
    def undescribed(self) -> list[str]:
        """A model chooses by description, so each of these is a fault."""
        arguments = self.input_schema["properties"].items()
        return ([] if self.description else ["the tool"]) + [
            f"the argument {name!r}" for name, schema in arguments if not schema.get("description")
        ]


def signature_of(method: Callable[..., Any]) -> inspect.Signature:
    """An annotation may name something that is imported only for type checkers."""
    return inspect.signature(method, annotation_format=Format.FORWARDREF)


def types_of(integration: type[BaseIntegration]) -> dict[str, type[BaseIntegration]]:
    """Its types by id, the most specific first. With none, or an id of its own, it is a type."""
    found = {_type_id(base): base for base in integration.__mro__ if _is_type(base)}
    if "INTEGRATION_TYPE_ID" in vars(integration):
        found = {integration.INTEGRATION_TYPE_ID: integration} | found
    return found or {getattr(integration, "INTEGRATION_TYPE_ID", integration.TYPE): integration}


def _is_type(cls: type) -> bool:
    if not issubclass(cls, BaseIntegration) or "TYPE" in vars(cls) or _is_sdk_base(cls):
        return False
    # A base that only shares code between integrations declares neither.
    return bool(_TYPE_MARKS & vars(cls).keys()) or any(map(_is_abstract, vars(cls).values()))


def _is_sdk_base(cls: type) -> bool:
    return cls.__module__.startswith("integrations.sdk.") and cls.__name__.startswith("Base")


def _is_abstract(member: Any) -> bool:
    return inspect.isfunction(member) and getattr(member, "__isabstractmethod__", False)


def _type_id(cls: type) -> str:
    own = vars(cls)
    name = own.get("INTEGRATION_TYPE_NAME") or re.sub("(?<=[a-z])(?=[A-Z])", " ", cls.__name__)
    return str(own.get("INTEGRATION_TYPE_ID") or "-".join(re.findall(r"\w+", name.lower())))


def tools_of(integration: type) -> dict[str, ToolSpec]:
    declared: dict[str, tuple[Callable[..., Any], ToolOptions]] = {}
    undo_methods: dict[str, str] = {}
    for cls in reversed(integration.__mro__):
        implies_tools = _is_type(cls) and getattr(cls, "INTEGRATION_MANAGER", None) is None
        for name, member in vars(cls).items():
            if not inspect.isfunction(member):
                if any(hasattr(m, TOOL_MARK) for m in (member, getattr(member, "__func__", None))):
                    raise TypeError(f"the tool {name!r} must be an ordinary method")
                continue
            if options := getattr(member, TOOL_MARK, None):
                declared[name] = member, options
            elif undone := getattr(member, UNDO_MARK, None):
                undo_methods[undone] = name
            elif implies_tools and _is_abstract(member) and _is_authors_own(name, integration):
                declared.setdefault(name, (member, ToolOptions(writes=True)))
    for name, undo in undo_methods.items():
        if name not in declared or not declared[name][1].writes:
            raise TypeError(f"@undoes names {name!r}, which is not a tool that writes")
        # Found only at the first undo, it would be too late for writes that ran unattended.
        try:
            signature_of(getattr(integration, undo)).bind(None, None)
        except TypeError:
            raise TypeError(f"the undo method {undo!r} must take self and the token") from None
    return {
        name: _read_tool(integration, name, method, options, undo_methods.get(name))
        for name, (method, options) in declared.items()
    }


def _is_authors_own(name: str, integration: type) -> bool:
    bases = filter(_is_sdk_base, integration.__mro__)
    return not name.startswith("_") and not any(name in vars(base) for base in bases)


def _read_tool(
    integration: type,
    name: str,
    declaration: Callable[..., Any],
    options: ToolOptions,
    undo_method: str | None,
) -> ToolSpec:
    implementation = getattr(integration, name)
    docstring = docstring_parser.parse(declaration.__doc__ or implementation.__doc__ or "")
    notes = {param.arg_name: param.description for param in docstring.params}
    try:
        adapter = _arguments_adapter(declaration, notes)
        schema = adapter.json_schema(schema_generator=_CompactSchema)
        signature_of(implementation).bind(None, **dict.fromkeys(schema["properties"]))
    except Exception as error:
        raise TypeError(f"the arguments of the tool {name!r} cannot be used: {error}") from error
    del schema["title"]
    returns = docstring.returns and f"Returns: {docstring.returns.description}"
    description = " ".join(f"{docstring.description or ''} {returns or ''}".split())
    return ToolSpec(name, description, schema, options, adapter.validate_python, undo_method)


def _arguments_adapter(
    method: Callable[..., Any], notes: Mapping[str, str | None]
) -> TypeAdapter[dict[str, Any]]:
    parameters = list(signature_of(method).parameters.values())
    # Otherwise its first argument would silently be left out of the schema.
    if not parameters or parameters.pop(0).name != "self":
        raise TypeError("the first must be self")
    # Without the return annotation, which need not resolve.
    written = {p.name: p.annotation for p in parameters if p.annotation is not p.empty}
    scope = inspect.unwrap(method).__globals__
    hints = get_type_hints(SimpleNamespace(__annotations__=written), scope, include_extras=True)
    fields = {}
    for parameter in parameters:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        annotation = hints.get(parameter.name, Any)
        if note := notes.get(parameter.name):
            annotation = Annotated[annotation, Field(description=" ".join(note.split()))]
        if isinstance(parameter.default, FieldInfo):
            annotation = Annotated[annotation, parameter.default]
        elif parameter.default is not parameter.empty:
            annotation = Annotated[annotation, Field(default=parameter.default)]
        fields[parameter.name] = annotation
    # Not a model, where an argument called "json" or "schema" would hide a method.
    arguments = cast(Any, TypedDict)("Arguments", fields)
    takes_more = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    arguments.__pydantic_config__ = ConfigDict(
        extra="allow" if takes_more else "forbid", allow_inf_nan=False
    )
    return TypeAdapter(arguments)


class _CompactSchema(WithoutAliases):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # It would only repeat the name, at the cost of an agent's context.
