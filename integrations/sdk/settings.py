"""The model of an integration's settings."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Any

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    PrivateAttr,
    ValidationError,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import InitErrorDetails, to_jsonable_python

from .addresses import host_of
from .fields import FieldSpec, Schema, fields_of, is_address_name, is_secret_name, leaves, texts_in
from .schemas import WithoutAliases
from .scrubbing import MASK
from .tidying import tidy_all

_URL = re.compile(r"(?i)https?://\S+")


class RequiredFieldsModel(BaseModel):
    """Subclass this to get the form, the API schema, validation and redaction."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)

    # Set by the host: the input of each field whose validators would change it a second time.
    _as_given: dict[str, Any] = PrivateAttr(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _tidy_input(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        problems: list[InitErrorDetails] = []
        tidied = tidy_all(settings_fields(cls), values, (), problems)
        if problems:
            raise ValidationError.from_exception_data(cls.__name__, problems, hide_input=True)
        return tidied

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        fields = settings_fields(type(self))
        plain = {f.name for f in fields if not f.secret and not any(c.secret for c in f.children)}
        for name, value in super().__repr_args__():
            yield name, value if name in plain else MASK


@cache
def settings_fields(model: type[BaseModel]) -> tuple[FieldSpec, ...]:
    return fields_of(_declared_schema(model))


def settings_schema(model: type[BaseModel]) -> Schema:
    """The JSON Schema for clients: every secret is marked `writeOnly` and shows no default."""
    schema = _declared_schema(model)
    for part in (schema, *schema.get("$defs", {}).values()):
        for field in fields_of({"$defs": schema.get("$defs", {})} | part):
            if field.secret and field.name in part.get("properties", {}):
                part["properties"][field.name]["writeOnly"] = True
                part["properties"][field.name].pop("default", None)
    return schema


def _declared_schema(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema(schema_generator=WithoutAliases)
    for name, field in model.model_fields.items():
        alias = _input_name(name, field)
        if alias != name and is_secret_name(name):
            schema["properties"][alias]["writeOnly"] = True
        if alias != name and is_address_name(name):
            schema["properties"][alias]["address"] = True
    return schema


def plain_values(settings: BaseModel) -> dict[str, Any]:
    """The settings as JSON data, with secrets revealed."""
    # Not model_dump: an author's serializer or `exclude` would mask or drop what must be stored.
    return {
        _input_name(name, field): _revealed(getattr(settings, name))
        for name, field in type(settings).model_fields.items()
    } | getattr(settings, "_as_given", {})


def _input_name(name: str, field: FieldInfo) -> str:
    alias = field.validation_alias
    first = alias.choices[0] if isinstance(alias, AliasChoices) else alias
    return first if isinstance(first, str) else name


def _revealed(value: Any) -> Any:
    if hasattr(value, "get_secret_value"):
        return _revealed(value.get_secret_value())
    if isinstance(value, BaseModel):
        return plain_values(value)
    if is_dataclass(value):
        return _revealed(vars(value))
    if isinstance(value, Mapping):
        return {str(to_jsonable_python(key)): _revealed(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_revealed, value), key=str)  # In the same order in every process.
    if isinstance(value, list | tuple):
        return [_revealed(item) for item in value]
    return to_jsonable_python(value)


def secrets_in(fields: tuple[FieldSpec, ...], values: Mapping[str, Any]) -> list[str]:
    return [
        text
        for _, field, value in leaves(fields, values)
        if field.secret
        for text in texts_in(value)
    ]


def addresses_in(fields: tuple[FieldSpec, ...], values: Mapping[str, Any]) -> dict[str, list[str]]:
    """The addresses of each field by its path, those of fields that are declared as one first.

    Whatever its field is called, a URL counts, so that no shape of settings can move a secret.
    """
    declared_first = sorted(leaves(fields, values), key=lambda leaf: not leaf[1].address)
    return {
        path: found
        for path, field, value in declared_first
        if (field.address or not field.secret or field.kind == "json")
        and (found := [text for text in _addresses(value, field.address) if host_of(text)])
    }


def _addresses(value: Any, is_declared: bool) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _addresses(item, is_declared or is_address_name(str(key)))
    elif isinstance(value, list):
        for item in value:
            yield from _addresses(item, is_declared)
    elif isinstance(value, str) and (is_declared or _URL.fullmatch(value)):
        yield value
