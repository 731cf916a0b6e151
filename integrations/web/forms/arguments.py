"""The form on which a person gives a tool its arguments."""

import re
from dataclasses import replace
from typing import Any

from django.http import QueryDict

from ...sdk.fields import FieldSpec, Schema, fields_of
from ...services.connecting.merging import Fields, merge
from ...services.refusals import Invalid, Refusal
from .schema import SchemaForm

_PROSE = re.compile("(text|body|content|description|message|comment|markdown|sql)$", re.IGNORECASE)
# For what generated inputs cannot say: empty text, or members that the schema does not name.
_WHOLE = {"properties": {"whole": {"type": "object", "title": "Arguments", "default": {}}}}


class ArgumentForm(SchemaForm):
    def __init__(self, schema: Schema, *, as_json: bool) -> None:
        self.as_json = as_json
        self.fields = tuple(map(_as_argument, fields_of(_WHOLE if as_json else schema)))
        self.other_errors: list[str] = []
        super().__init__(self.fields, prefix="arguments")

    def arguments(self, posted: QueryDict) -> dict[str, Any]:
        try:
            values = merge(self.fields, {}, self.read(posted))
        except Invalid as refusal:
            # Named as the gate names them.
            errors = {path.partition(".")[2]: said for path, said in refusal.errors.items()}
            raise Invalid.fields(errors) from None
        if not self.as_json:
            return _given(self.fields, values)
        if not isinstance(whole := values.get("whole", {}), dict):
            raise Invalid.field("whole", "Give an object of names and values.")
        return whole

    def note(self, refusal: Refusal) -> None:
        errors = {f"{self.prefix}.{path}": said for path, said in refusal.errors.items()}
        self.other_errors = self.place(errors) if errors else [refusal.detail]


def _as_argument(field: FieldSpec) -> FieldSpec:
    """Unlike a setting, an argument called `issue_key` is no secret: the log shows it."""
    return replace(
        field,
        secret=False,
        hidden=False,
        multiline=field.multiline or (field.kind == "text" and bool(_PROSE.search(field.name))),
        children=tuple(map(_as_argument, field.children)),
    )


def _given(fields: Fields, values: dict[str, Any]) -> dict[str, Any]:
    """Without what was left blank, since another system may take null to mean "clear it"."""
    given = {}
    for field in (field for field in fields if field.name in values):
        value = values[field.name]
        if field.kind == "model" and value is not None:
            value = _given(field.children, value)
        is_blank = value is None or (field.kind == "model" and not value)
        if not is_blank or field.required or field.default is not None:
            given[field.name] = value
    return given
