"""JSON Schemas in which a `type` alias reads as what it stands for."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from pydantic_core import CoreSchema

from .fields import Schema


class WithoutAliases(GenerateJsonSchema):
    """pydantic puts an alias in `$defs`, where it would hide a secret or an address."""

    def generate(self, schema: CoreSchema, mode: JsonSchemaMode = "validation") -> Schema:
        whole = super().generate(schema, mode)
        definitions = whole.pop("$defs", {})
        kept: Schema = {}

        def written_out(part: Any, inside: tuple[str, ...] = ()) -> Any:
            if isinstance(part, list):
                return [written_out(item, inside) for item in part]
            if not isinstance(part, dict):
                return part
            part = {key: written_out(value, inside) for key, value in part.items()}
            name = str(part.get("$ref")).removeprefix("#/$defs/")
            if name not in definitions:
                return part
            # A class keeps its name. So does an alias within itself, which would have no end.
            if not _is_model_or_enum(definitions[name]) and name not in inside:
                del part["$ref"]
                return written_out(definitions[name], (*inside, name)) | part
            if name not in kept:
                kept[name] = {}
                kept[name] = written_out(definitions[name], (name,))
            return part

        plain: Schema = written_out(whole)
        return {"$defs": kept} | plain if kept else plain


def _is_model_or_enum(definition: Schema) -> bool:
    return "properties" in definition or {"enum", "title"} <= definition.keys()
