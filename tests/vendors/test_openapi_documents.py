"""Reading documents, and the schemas that their operations get."""

import json

import jsonschema_rs
import pytest

from integrations.sdk import IntegrationError
from integrations.vendors.openapi.document import Document
from integrations.vendors.openapi.operations import read_api
from integrations.vendors.openapi.settings import OpenApiSettings

ADDRESS = "http://127.0.0.1/docs/openapi.json"
TEXT = {"type": "string"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def document(paths, schemas=None, **top):
    return {"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas or {}}} | top


def taking(schema, media_type="application/json", name="act", encoding=None, **operation):
    body = {"content": {media_type: {"schema": schema, "encoding": encoding or {}}}}
    return {"post": {"operationId": name, "requestBody": body, **operation}}


def read(data, **settings):
    settings = OpenApiSettings(spec_url=ADDRESS, **settings)
    return read_api(json.dumps(data).encode(), ADDRESS, settings)


def schema_of(body, schemas=None, **top):
    return read(document({"/a": taking(body)}, schemas, **top)).tools[0].parameters


def accepts(schema, arguments):
    return jsonschema_rs.validator_for(schema, offline=True).is_valid(arguments)


YAML = """\
openapi: 3.1.0
base: &base {on: yes, day: 2024-01-02, code: 007, time: 12:30}
paths:
  200: {<<: *base, day: no, n: 1e3, i: -4, t: true, z: ~, q: "1", é: !!str 5}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_means_what_json_would(encoding):
    data = Document(YAML.replace("\n", "\r\n").encode(encoding)).data

    assert data["base"] == {"on": "yes", "day": "2024-01-02", "code": "007", "time": "12:30"}
    own = {"day": "no", "n": 1000.0, "i": -4, "t": True, "z": None, "q": "1", "é": "5"}
    assert data["paths"] == {"200": data["base"] | own}


DOUBLING = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b'{"openapi": "3.0.0",\n "paths": }', "JSON at line 2, column 11"),
        (b"openapi: 3.0.0\npaths:\n\t/a: 1", "YAML at line 3, column 1"),
        (b"openapi: 3.0.0\nx: \x01", "YAML at line 2"),
        (b"openapi: 3.0.0\nx: caf\xe9s", "not UTF-8 at line 2"),
        (b"a: &a [*a]", "contains itself"),
        (DOUBLING.encode(), "aliases expand"),
        (b"[" * 300, "nested more than 200"),
        (b'{"a":' * 100_000, "nested too deeply"),
        (b"<!doctype html>", "web page"),
        (b"", "no openapi or swagger field"),
        (b"swagger: 1.2", "version 1.2"),
        (b"openapi: 3.0.0", "none under paths"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_document_says_where(content, said):
    with pytest.raises(IntegrationError, match=said):
        read_api(content, ADDRESS, OpenApiSettings(spec_url=ADDRESS))


def test_a_body_by_reference_keeps_every_field_and_what_is_required():
    schemas = {
        "Id": {"type": "integer", "readOnly": True},
        "Named": {"properties": {"id": ref("Id"), "name": TEXT}, "required": ["id", "name"]},
        "Pet": {"allOf": [ref("Named"), {"properties": {"age": {}}, "required": ["age"]}]},
    }

    flat = schema_of(ref("Pet"), schemas)
    nested = schema_of({"properties": {"pet": ref("Pet")}}, schemas)

    assert list(flat["properties"]) == flat["required"] == ["name", "age"]
    assert accepts(nested, {"pet": {"name": "Rex", "age": 3}})
    assert not accepts(nested, {"pet": {"age": 3}})


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ({"type": "string", "enum": ["a"], "nullable": True}, None, "b"),
        ({"allOf": [ref("Text")], "nullable": True}, None, 1),
        ({"type": "string", "x-nullable": True}, None, 1),
        ({"type": ["string", "null"]}, None, 1),
        ({"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"maximum": 1, "exclusiveMaximum": False}, 1, 2),
        ({"exclusiveMaximum": 1}, 0, 1),
        ({"type": "string", "pattern": "(", "required": True, "minLength": "x"}, "a", 1),
        ({"type": "string", "enum": [1, 2]}, "1", "3"),
        ({"type": "string", "enum": [True, "auto"]}, "true", True),
        ({"type": "integer", "enum": ["1", "2"]}, 1, 3),
        ({"type": "array", "enum": ["a"]}, ["a"], "a"),
        ({"pattern": "^a"}, "ab", "b"),
        ({"oneOf": [TEXT, {"minLength": 2}]}, "a", "ab"),
        (ref("Text") | {"maxLength": 1}, "ab", 1),
        ({"properties": {"$ref": TEXT, "nullable": TEXT}}, {"$ref": "x"}, {"$ref": 1}),
    ],
)
def test_constraints_survive(field, good, bad):
    schema = schema_of({"properties": {"x": field}}, {"Text": TEXT})

    assert accepts(schema, {"x": good}) and not accepts(schema, {"x": bad})


def test_since_3_1_constraints_beside_a_reference_count():
    body = {"properties": {"x": ref("Text") | {"maxLength": 1}}}

    assert not accepts(schema_of(body, {"Text": TEXT}, openapi="3.1.0"), {"x": "ab"})


def test_recursive_schemas_check_every_level():
    node = {"properties": {"name": TEXT, "children": {"items": ref("Node")}}}
    schema = schema_of(ref("Node"), {"Node": node, "Unused": TEXT})

    assert list(schema["$defs"]) == ["Node"]
    assert accepts(schema, {"children": [{"children": [{"name": "a"}]}]})
    assert not accepts(schema, {"children": [{"children": [{"name": 1}]}]})


def test_a_parent_that_lists_the_shapes_that_extend_it():
    pet = {"oneOf": [ref("Cat")], "discriminator": {"propertyName": "kind"}}
    cat = {"allOf": [ref("Pet"), {"properties": {"lives": {"type": "integer"}}}]}
    schema = schema_of(ref("Pet"), {"Pet": pet, "Cat": cat})

    assert accepts(schema, {"body": {"lives": 9}})
    assert not accepts(schema, {"body": {"lives": "nine"}})


def test_an_interlinked_document_gives_bounded_schemas_that_still_accept_valid_values():
    count = 400
    schemas = {
        f"S{n}": {
            "description": "d" * 2000,
            "required": [f"own{n}"],
            "properties": {"next": {"oneOf": [ref(f"S{(n + step) % count}") for step in (1, 2)]}},
        }
        for n in range(count)
    }
    paths = {f"/{n}": taking(ref(f"S{n}"), name=f"op{n}") for n in range(count)}
    tools = read(document(paths, schemas)).tools
    value = {"own40": 1}
    for n in reversed(range(40)):
        value = {f"own{n}": 1, "next": value}

    assert len(tools) == count
    assert max(len(json.dumps(tool.parameters)) for tool in tools) < 60_000
    assert accepts(tools[0].parameters, value)
    assert not accepts(tools[0].parameters, {"own0": 1, "next": {}})


def test_names_are_stable_when_a_namesake_is_added_and_when_narrowed():
    paths = {
        "/pets/{id}": {"get": {"summary": "Show one pet"}, "head": {}},
        "/a": {"get": {"operationId": "list", "tags": ["Shop"]}},
        "/b": {"put": {"operationId": "list"}},
    }

    def names(paths, **settings):
        return {tool.name: tool.writes for tool in read(document(paths), **settings).tools}

    everything = names(paths)
    assert list(everything.values()) == [False, False, False, True]
    assert list(everything)[2] == "list" and list(everything)[3].startswith("list_")
    assert list(names(paths, search="put")) == [list(everything)[3]]
    assert names({"/a": {"put": {"operationId": "x"}, "get": {"operationId": "x"}}})["x"] is True
    assert list(names(paths, tags=["shop"])) == [list(everything)[2]]
    assert list(names(paths, search="PET show")) == ["get_pets_id"]
    with pytest.raises(IntegrationError, match="tags: shop"):
        names(paths, tags=["shops"])


def test_credentials_and_the_host_are_never_arguments():
    headers = ["Host", "authorization", "Cookie", "X-Key", "X-HTTP-Method-Override", "X-Trace"]
    optional = ("Cookie", "X-HTTP-Method-Override")
    parameters = [{"name": n, "in": "header", "required": n not in optional} for n in headers]
    parameters += [{"name": name, "in": "query"} for name in ("_method", ".method", " _METHOD")]
    parameters += [{"name": "apikey", "in": "query"}, {"name": "session", "in": "cookie"}]
    schemes = {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "apikey"}}}
    data = document({"/a": {"get": {"parameters": parameters}}}, components=schemes)

    schema = read(data, auth="header", key_name="x-key", api_key="k").tools[0].parameters

    assert list(schema["properties"]) == schema["required"] == ["X-Trace"]
    assert not accepts(schema, {"X-Trace": "a", "Host": "b"})


@pytest.mark.parametrize(
    ("top", "server"),
    [
        ({}, "http://127.0.0.1"),
        ({"servers": [{"url": "v2/"}]}, "http://127.0.0.1/docs/v2"),
        ({"servers": [{"url": "/{v}", "variables": {"v": {"default": 3}}}]}, "http://127.0.0.1/3"),
        ({"servers": [{"url": "http://127.0.0.1:81"}, {"url": "/own"}]}, "http://127.0.0.1/own"),
        ({"openapi": None, "swagger": "2.0", "basePath": "/v1"}, "http://127.0.0.1/v1"),
        (
            {"openapi": None, "swagger": "2.0", "host": "127.0.0.1:81", "schemes": ["https"]},
            "https://127.0.0.1:81",
        ),
    ],
)
def test_the_server_is_resolved_against_the_documents_address(top, server):
    assert read(document({"/a": {"get": {}}}, **top)).plans["get_a"].server == server


def test_a_credential_is_reserved_only_in_its_own_place():
    def needing(name, place):
        return {"delete": {"parameters": [{"name": name, "in": place, "required": True}]}}

    paths = {
        "/kv": needing("key", "query"),
        "/own": needing("key", "header"),
        "/override": needing("_method", "query"),
        "/fixed?_method=DELETE": {"get": {"operationId": "fixed"}},
    }
    schemes = {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "Key"}}}
    data = document(paths, components=schemes)

    keyed, bare = read(data, auth="header", key_name="Key", api_key="k"), read(data)

    assert [tool.parameters.get("required") for tool in keyed.tools] == [["key"], None]
    assert [tool.name for tool in bare.tools] == ["delete_kv"] and len(bare.skipped) == 3
    assert "header parameter key" in bare.skipped[0].reason


def test_a_field_made_read_only_beside_a_reference_is_not_required():
    new = {"allOf": [ref("Base"), {"properties": {"id": {"readOnly": True}}}]}
    base = {"properties": {"id": TEXT, "child": new}, "required": ["id", "name"]}
    schema = schema_of({"properties": {"new": new, "old": ref("Base")}}, {"Base": base})

    assert accepts(schema, {"new": {"name": "a", "child": {"name": "b"}}})
    assert not accepts(schema, {"new": {}})
    assert not accepts(schema, {"old": {"name": "a"}})


def test_a_branch_that_lost_a_required_field_may_overlap():
    saved = {"type": "object", "properties": {"id": {"readOnly": True}}, "required": ["id"]}
    named = {"type": "object", "required": ["name"]}
    schema = schema_of({"oneOf": [ref("Saved"), named]}, {"Saved": saved})

    assert accepts(schema, {"body": {"name": "a"}}) and not accepts(schema, {"body": 1})
