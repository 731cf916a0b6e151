import re
from collections.abc import Collection, Mapping
from typing import Any

from django.http import QueryDict

from ....sdk.fields import FieldSpec
from ....services.refusals import Invalid
from .inputs import Input, inputs_for
from .reading import Errors, read_all, references_in


class SchemaForm:
    """Render it with forms/inputs.html, and its errors alone with forms/swap_errors.html.

    What was posted is never rendered: inputs stay in the browser while errors are swapped in,
    so a secret need not be typed twice and never travels back.
    """

    def __init__(
        self,
        fields: tuple[FieldSpec, ...],
        values: Mapping[str, Any] | None = None,
        saved_secrets: Collection[str] = (),
        *,
        prefix: str,
        references: Mapping[str, str] | None = None,
        takes_references: bool = False,
    ) -> None:
        """`prefix` starts each input's name, and each path in the errors of the service."""
        saved = {f"{prefix}.{path}" for path in saved_secrets}
        self.prefix = prefix
        self.inputs = inputs_for(fields, values, saved, prefix, prefix)
        by_name = {f"{prefix}.{path}": each for path, each in (references or {}).items()}
        for input in self.all_inputs:
            input.references = by_name
            input.takes_reference = takes_references and input.spec.secret

    @property
    def all_inputs(self) -> list[Input]:
        return [each for input in self.inputs for each in input.walk()]

    def read(self, posted: QueryDict) -> dict[str, Any]:
        """Pass the result through `merging.merge`, which gives null its meaning."""
        errors: Errors = {}
        values = read_all(self.inputs, posted, errors)
        if errors:
            raise Invalid.fields(errors)
        return values

    def read_references(self, posted: QueryDict) -> dict[str, str]:
        """Those that were typed, by their settings' paths."""
        typed = references_in(self.inputs, posted)
        return {name.removeprefix(f"{self.prefix}."): each for name, each in typed}

    def place(self, errors: Mapping[str, list[str]]) -> list[str]:
        """Put each message beside its input. Returns those that belong to none."""
        unplaced: list[str] = []
        for named, messages in errors.items():
            path = re.sub(r"^references\b", self.prefix, named)
            owners = [each for each in self.all_inputs if f"{path}.".startswith(f"{each.name}.")]
            owner = max(owners, key=lambda input: len(input.name), default=None)
            part = path.removeprefix(owner.name if owner else self.prefix).removeprefix(".")
            if owner and owner.spec.kind == "list" and part.isdecimal():
                part = f"Item {int(part) + 1}"
            located = [f"{part}: {message}" if part else message for message in messages]
            (owner.errors if owner else unplaced).extend(located)
        return unplaced
