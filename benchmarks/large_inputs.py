"""Results, OpenAPI documents and files of any size, and an API that serves a folder of them."""

import json
import os
import random
from pathlib import Path

import yaml

from tests.sdk.test_files import docx, pdf

WORDS = "anchor berth cargo dock ebb ferry gale harbour inlet jetty keel lock quay café".split()  # noqa: SIM905
SHAPES = ("objects", "text", "nested")
OK = {"200": {"description": "It worked."}}


def prose(seed, words):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def result(shape, size):
    """About so many bytes of JSON."""
    if shape == "objects":
        items = [
            {"id": n, "name": prose(n, 4), "price": n / 4, "owner": {"id": n, "tags": WORDS[:3]}}
            for n in range(size // 125)
        ]
        return {"name": "Anchor", "items": items}
    nested = {"name": "Anchor", "text": prose(0, size // 6)}
    for level in range(50 if shape == "nested" else 0):
        nested = {"name": "Anchor", "level": level, "child": nested}
    return nested


def document(paths, schemas=None):
    top = {"openapi": "3.0.3", "info": {"title": "Harbour", "version": "1"}}
    return top | {"paths": paths, "components": {"schemas": schemas or {}}}


def results_document():
    paths = {f"/{shape}": {"get": {"operationId": shape, "responses": OK}} for shape in SHAPES}
    paths["/objects"]["post"] = {"operationId": "write", "responses": OK}
    return document(paths)


def tools_document(tools, fields, words):
    """Every other operation writes. Each pair has a model, and ten models share a part."""

    def model(seed):
        kinds = ("string", "integer", "boolean")
        properties = {
            f"field_{n}": {"type": kinds[n % 3], "description": prose(seed * fields + n, words)}
            for n in range(fields)
        }
        return {"type": "object", "required": ["field_0"], "properties": properties}

    def content(name):
        return {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}}

    paths, schemas = {}, {}
    for n in range(tools // 2):
        schemas[f"Part{n // 10}"], schemas[f"Model{n}"] = model(-n), model(n)
        schemas[f"Model{n}"]["properties"]["part"] = {"$ref": f"#/components/schemas/Part{n // 10}"}
        shared = {
            "summary": prose(n, 6),
            "description": prose(n, 3 * words),
            "parameters": [
                {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}},
                {"name": "view", "in": "query", "schema": {"type": "string", "enum": WORDS[:4]}},
            ],
            "responses": {"200": {"description": "The thing.", "content": content(f"Model{n}")}},
        }
        body = {"required": True, "content": content(f"Model{n}")}
        paths[f"/things{n}/{{id}}"] = {
            "get": {"operationId": f"get_thing{n}", **shared},
            "put": {"operationId": f"put_thing{n}", **shared, "requestBody": body},
        }
    return document(paths, schemas)


def write_api(folder, described, replies=None, *, as_yaml=False):
    """Gives the document's name."""
    name = "openapi.yaml" if as_yaml else "openapi.json"
    text = json.dumps(described | {"servers": [{"url": f"/{folder.name}"}]})
    if as_yaml:  # From the text, or shared parts would become aliases.
        text = yaml.dump(json.loads(text), Dumper=yaml.CSafeDumper, sort_keys=False)
    files = {path: json.dumps(reply) for path, reply in (replies or {}).items()} | {name: text}
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(content)
    return name


def write_files(folder, count, extensions):
    """A hundred to a folder. Gives a word that only the last file holds."""
    formats = {
        "md": lambda text: f"# Notes\n\n{text}".encode(),
        "txt": str.encode,
        "html": lambda text: f"<title>Notes</title><h1>Notes</h1><p>{text}</p>".encode(),
        "csv": lambda text: "\n".join(f"{word},1" for word in text.split()).encode(),
        "pdf": lambda text: pdf(text.replace("é", "e")),
        "docx": lambda text: docx(f"<p><r><t>{text}</t></r></p>"),
    }
    for n in range(count):
        extension = extensions[n % len(extensions)]
        path = folder / f"shelf-{n // 100}" / f"{n}.{extension}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(formats[extension](f"mark{n}x {prose(n, 300)}"))
    return f"mark{count - 1}x"


async def app(scope, receive, send):
    body = Path(os.environ["SERVED_FOLDER"] + scope["path"]).read_bytes()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})
