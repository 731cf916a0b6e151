"""One field as the page shows it."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ....sdk.fields import FieldSpec
from .values import as_json, as_text

_YES_OR_NO = {"true": "Yes", "false": "No"}


class Option(NamedTuple):
    value: str
    label: str
    selected: bool


class Row(NamedTuple):
    """An entry of a map."""

    key: str
    text: str
    is_saved: bool
    options: list[Option]
    reference: str = ""


@dataclass
class Input:
    spec: FieldSpec
    # The field's dotted path, which is also how services name it in errors.
    name: str
    id: str
    # What the input starts with. Of a secret, at most the keys of a map.
    value: Any
    is_saved: bool
    children: list[Input]
    errors: list[str] = field(default_factory=list)
    # All saved references of the form, named as inputs are.
    references: Mapping[str, str] = field(default_factory=dict)
    takes_reference: bool = False

    @property
    def reference(self) -> str:
        return self.references.get(self.name, "")

    @property
    def condition(self) -> str:
        """For pages.js: the input that decides whether this one applies, and under which values."""
        if self.spec.shown_when is None:
            return ""
        other, values = self.spec.shown_when
        name = self.name.removesuffix(self.spec.name) + other
        return json.dumps({"name": name, "values": [as_text(value) for value in values]})

    @property
    def widget(self) -> str:
        """Names a template in forms/widgets/."""
        spec = self.spec
        if spec.kind in ("model", "map"):
            return spec.kind
        if spec.kind == "list":
            return "checkboxes" if spec.choices and not spec.secret else "textarea"
        if spec.kind == "boolean":
            # A checkbox cannot say "not set".
            has_two_states = not spec.nullable and (spec.required or spec.default is not None)
            return "checkbox" if has_two_states else "select"
        if spec.kind == "choice":
            return "select"
        has_lines = spec.multiline or "\n" in self.text or "\r" in self.text
        return "textarea" if spec.kind == "json" or has_lines else "line"

    @property
    def template(self) -> str:
        return f"forms/widgets/{self.widget}.html"

    @property
    def text(self) -> str:
        if self.spec.kind == "json":
            return as_json(self.value)
        if self.spec.kind == "list" and isinstance(self.value, list):
            return "\n".join(map(as_text, self.value))
        return as_text(self.value)

    @property
    def is_required(self) -> bool:
        return self.spec.required and not self.spec.nullable and not self.is_saved

    @property
    def can_be_left_out(self) -> bool:
        """Of a nested model: whether it has a switch."""
        needs_input = any(child.required for child in self.spec.children)
        may_be_absent = not self.spec.required and self.spec.default is None
        return self.spec.nullable or (may_be_absent and needs_input)

    @property
    def options(self) -> list[Option]:
        if self.spec.kind == "list":
            return self._options(self.value if isinstance(self.value, list) else [])
        options = self._options([self.value])
        is_chosen = any(option.selected for option in options)
        if (self.spec.required or self.spec.default is not None) and not self.spec.nullable:
            return options if is_chosen else [Option("", "Choose…", True), *options]
        return [Option("", "Not set", not is_chosen), *options]

    @property
    def entries(self) -> Mapping[str, Any]:
        return self.value if isinstance(self.value, Mapping) else {}

    @property
    def rows(self) -> list[Row]:
        return [
            Row(
                key,
                as_text(item),
                self.spec.secret,
                self._row_options(item),
                self.references.get(f"{self.name}.{key}", ""),
            )
            for key, item in self.entries.items()
        ]

    @property
    def blank_row(self) -> Row:
        return Row("", "", False, self._row_options(None))

    def walk(self) -> Iterator[Input]:
        yield self
        for child in self.children:
            yield from child.walk()

    def _row_options(self, item: Any) -> list[Option]:
        options = [] if self.spec.secret else self._options([item])
        return options and [Option("", "Choose…", False), *options]

    def _options(self, chosen: list[Any]) -> list[Option]:
        is_boolean = "boolean" in (self.spec.kind, self.spec.item_kind)
        texts = (as_text(choice) for choice in self.spec.choices if choice is not None)
        labels = _YES_OR_NO if is_boolean else {text: text for text in texts}
        selected = {as_text(value) for value in chosen}
        return [Option(text, label, text in selected) for text, label in labels.items()]


def inputs_for(
    fields: tuple[FieldSpec, ...], values: Any, saved: Collection[str], name: str, id: str
) -> list[Input]:
    values = values if isinstance(values, Mapping) else {}
    inputs = []
    for number, spec in enumerate(fields):
        if spec.hidden:
            continue
        # Numbered, because a field's name may hold anything.
        own_name, own_id = f"{name}.{spec.name}", f"{id}-{number}"
        value = values.get(spec.name, spec.default)
        if spec.secret:
            is_map = spec.kind == "map" and isinstance(value, Mapping)
            value = dict.fromkeys(value, "") if is_map else None
        elif value is None and spec.required and spec.kind == "choice" and len(spec.choices) == 1:
            value = spec.choices[0]
        children = inputs_for(spec.children, value, saved, own_name, own_id)
        inputs.append(Input(spec, own_name, own_id, value, own_name in saved, children))
    return inputs
