"""Reading a document, and following the references inside it."""

import json
from typing import Any
from urllib.parse import unquote

from integrations.sdk import IntegrationError

lazy from . import yaml_data

Json = dict[str, Any]


class Unusable(IntegrationError):
    """The document, or one of its operations, cannot be used."""

    def __init__(self, message: str) -> None:
        super().__init__("config", message)


class Document:
    def __init__(self, content: bytes | str) -> None:
        data = _parse(content if isinstance(content, str) else _decode(content))
        if not isinstance(data, dict) or not (data.get("openapi") or data.get("swagger")):
            raise Unusable(
                "This is not an OpenAPI document: its top level has no openapi or swagger field."
            )
        self.data: Json = data
        self.version = str(data.get("openapi") or data.get("swagger"))
        self.is_swagger = self.version in ("2", "2.0")
        if not self.is_swagger and self.version.split(".")[:2] not in (["3", "0"], ["3", "1"]):
            raise Unusable(
                f"The document's top level declares version {self.version[:20]}. "
                "Swagger 2.0 and OpenAPI 3.0 and 3.1 can be read."
            )

    @property
    def title(self) -> str:
        info = mapping(self.data.get("info"))
        return f"{info.get('title') or 'Untitled API'} {info.get('version') or ''}".strip()

    def at(self, reference: str) -> Any:
        if not reference.startswith("#"):
            raise Unusable(
                f"The reference {reference} leads outside the document and is not fetched. "
                "Bundle the document into one file."
            )
        node: Any = self.data
        first, *steps = unquote(reference).split("/")
        try:
            if first != "#":
                raise LookupError
            for step in steps:
                key = step.replace("~1", "/").replace("~0", "~")
                node = node[int(key) if isinstance(node, list) else key]
        except LookupError, TypeError, ValueError:
            raise Unusable(f"The reference {reference} leads nowhere.") from None
        return node

    def resolve(self, node: Any) -> Json:
        """What a node refers to, with the node's own fields laid over it."""
        found, seen = mapping(node), set()
        while isinstance(reference := found.get("$ref"), str):
            if reference in seen:
                raise Unusable(f"The reference {reference} leads only to itself.")
            seen.add(reference)
            found = mapping(self.at(reference)) | {k: v for k, v in found.items() if k != "$ref"}
        return found


def mapping(node: Any) -> Json:
    return node if isinstance(node, dict) else {}


def sequence(node: Any) -> list[Any]:
    return node if isinstance(node, list) else []


def _decode(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Unusable(f"The document is not UTF-8 at line {line}. Save it as UTF-8.") from None


def _parse(text: str) -> Any:
    text = text.removeprefix("\ufeff")
    start = text.lstrip()[:1]
    if start == "<":
        raise Unusable(
            "This is a web page, not an OpenAPI document. Give the JSON or YAML file itself."
        )
    if start == "{":
        try:
            return json.loads(text, strict=False)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise Unusable(f"The document is not valid JSON at {place}: {error.msg}.") from None
        except RecursionError, ValueError:
            raise Unusable("The document is nested too deeply or has an endless number.") from None

    try:
        return yaml_data.load(text)
    except ValueError as error:
        raise Unusable(f"The document is not valid YAML at {error}.") from None
