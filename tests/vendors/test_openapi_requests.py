"""How arguments are written into a request."""

from urllib.parse import unquote

import httpx
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from integrations.sdk import IntegrationError
from integrations.vendors.openapi.requests import build
from tests.vendors.test_openapi_documents import TEXT, accepts, document, read, ref, taking

LIST, OBJECT = ["a b", "c,d"], {"r": 1, "g": True}
FORM = "application/x-www-form-urlencoded"
MULTIPART, BINARY = "multipart/form-data", {"type": "string", "format": "binary"}
SWAGGER = {"openapi": None, "swagger": "2.0"}


def plan_with(place, top=None, **options):
    path = "/a/{x}/z" if place == "path" else "/a"
    operation = {"operationId": "act", "parameters": [{"name": "x", "in": place, **options}]}
    return read(document({path: {"post": operation}}, **top or {})).plans["act"]


@pytest.mark.parametrize(
    ("options", "value", "query"),
    [
        ({}, LIST, "x=a%20b&x=c%2Cd"),
        ({}, OBJECT, "r=1&g=true"),
        ({}, "a&b=c#", "x=a%26b%3Dc%23"),
        ({}, 3.0, "x=3"),
        ({}, None, ""),
        ({"explode": False}, LIST, "x=a%20b,c%2Cd"),
        ({"explode": False}, OBJECT, "x=r,1,g,true"),
        ({"style": "pipeDelimited"}, [1, 2], "x=1%7C2"),
        ({"style": "spaceDelimited"}, [1, 2], "x=1%202"),
        ({"style": "deepObject"}, {"a": [7]}, "x%5Ba%5D%5B0%5D=7"),
        ({"content": {"application/json": {}}}, [1], "x=%5B1%5D"),
        ({"top": SWAGGER}, [1, 2], "x=1,2"),
        ({"top": SWAGGER, "collectionFormat": "multi"}, [1, 2], "x=1&x=2"),
        ({"top": SWAGGER, "collectionFormat": "tsv"}, [1, 2], "x=1%092"),
    ],
)
def test_query_styles(options, value, query):
    assert "&".join(build(plan_with("query", **options), {"x": value}).query) == query


@pytest.mark.parametrize(
    ("style", "explode", "value", "segment"),
    [
        ("simple", False, LIST, "a%20b,c%2Cd"),
        ("simple", True, OBJECT, "r=1,g=true"),
        ("label", False, [1, 2], ".1,2"),
        ("label", True, [1, 2], ".1.2"),
        ("matrix", False, [1, 2], ";x=1,2"),
        ("matrix", True, OBJECT, ";r=1;g=true"),
    ],
)
def test_path_styles(style, explode, value, segment):
    request = build(plan_with("path", style=style, explode=explode), {"x": value})

    assert request.url == f"http://127.0.0.1/a/{segment}/z"


awkward = st.lists(st.sampled_from([*"./\\?#%;{}@ é\n", "..", "%2e", "a"])).map("".join) | st.text()


@given(
    awkward | st.lists(awkward) | st.dictionaries(awkward, awkward),
    st.sampled_from(["simple", "label", "matrix"]),
    st.booleans(),
)
@example(["", ""], "label", True)
@example("\ud800", "simple", False)
def test_a_path_argument_stays_one_segment_or_is_refused(value, style, explode):
    try:
        url = httpx.URL(build(plan_with("path", style=style, explode=explode), {"x": value}).url)
    except IntegrationError as error:
        assert error.kind == "invalid_arguments"
        return
    _, first, segment, last = url.raw_path.decode().split("/")

    assert (url.host, first, last, url.query, url.fragment) == ("127.0.0.1", "a", "z", b"", "")
    assert unquote(segment) not in ("", ".", "..")
    if style == "simple" and isinstance(value, str):
        assert unquote(segment) == value


def test_a_header_is_one_line():
    plan = plan_with("header")

    assert build(plan, {"x": [1, "b"]}).headers["x"] == "1,b"
    with pytest.raises(IntegrationError, match="one line"):
        build(plan, {"x": "a\r\nHost: b"})


def test_an_exploded_object_cannot_set_the_key():
    data = document({"/a": {"get": {"parameters": [{"name": "filter", "in": "query"}]}}})
    plan = read(data, auth="query", key_name="key", api_key="k").plans["get_a"]

    with pytest.raises(IntegrationError, match="cannot set key"):
        build(plan, {"filter": {"KEY": "mine"}})


def test_a_body_field_that_collides_gets_a_prefix():
    body = {"properties": {"id": TEXT, "note": TEXT}, "additionalProperties": TEXT}
    plan = read(document({"/a/{id}": taking(body)})).plans["act"]

    request = build(plan, {"id": "old", "body_id": "né", "note": None, "more": "x"})

    assert request.url.endswith("/a/old")
    assert request.content == '{"id":"né","note":null,"more":"x"}'.encode()


@pytest.mark.parametrize(
    ("item", "arguments", "content"),
    [
        (taking({"type": "array"}), {"body": [1]}, b"[1]"),
        (taking({"type": "array"}), {}, None),
        (taking({"properties": {"a": {}}}, "application/merge-patch+json"), {}, b"{}"),
        (taking(TEXT, "text/plain"), {"body": "hi"}, b"hi"),
        (taking({}, "image/png"), {"body": {"base64": "AP8="}}, b"\x00\xff"),
        (
            taking(
                {"properties": {"a": {}, "m": {}}}, FORM, encoding={"m": {"style": "deepObject"}}
            ),
            {"a": ["1&", 2], "m": {"k": "v"}},
            b"a=1%26&a=2&m%5Bk%5D=v",
        ),
    ],
)
def test_bodies(item, arguments, content):
    request = build(read(document({"/a": item})).plans["act"], arguments)

    [media_type] = item["post"]["requestBody"]["content"]
    assert request.content == content
    assert request.headers.get("Content-Type") == (content and media_type)


def test_swagger_form_fields():
    request = build(plan_with("formData", SWAGGER, type="array"), {"x": [1, 2]})

    assert (request.content, request.headers["Content-Type"]) == (b"x=1,2", FORM)


def test_multipart_has_files_text_and_json():
    files = {"type": "array", "items": {"type": "string", "format": "binary"}}
    item = taking({"properties": {"files": files, "n": {}, "meta": {}}}, "multipart/form-data")
    plan = read(document({"/a": item})).plans["act"]

    request = build(plan, {"files": [{"filename": "a.png", "base64": "AP8="}], "n": 1, "meta": {}})

    assert request.files == [
        ("files", ("a.png", b"\x00\xff", "image/png")),
        ("n", (None, b"1", None)),
        ("meta", (None, b"{}", "application/json")),
    ]
    with pytest.raises(IntegrationError, match="base64 of files"):
        build(plan, {"files": [{"base64": "?"}]})


@pytest.mark.parametrize("name", ["_method", ".method", " method", " _METHOD", "[method"])
def test_a_read_cannot_override_its_method(name):
    operation = taking({"type": "object"}, FORM, parameters=[{"name": "x", "in": "query"}])["post"]
    plan = read(document({"/a": {"get": operation}})).plans["act"]

    for argument in ("x", "body"):
        with pytest.raises(IntegrationError, match="cannot set"):
            build(plan, {argument: {name: "DELETE"}})


@pytest.mark.parametrize(
    ("declared", "file", "sent"),
    [
        (["image/*"], {"content_type": "image/gif"}, "image/gif"),
        (["image/*"], {"filename": "a.gif"}, "image/gif"),
        (["image/*"], {}, None),
        (["image/png", "image/jpeg"], {"content_type": "image/jpeg"}, "image/jpeg"),
        (["image/png", "image/jpeg"], {"content_type": "image/gif"}, None),
        (["image/png"], {}, "image/png"),
    ],
)
def test_a_file_goes_as_a_declared_type(declared, file, sent):
    raw = {"post": {"requestBody": {"content": {name: {} for name in declared}}}}
    encoding = {"body": {"contentType": ", ".join(declared)}}
    form = taking({"properties": {"body": BINARY}}, MULTIPART, encoding=encoding)
    plans = read(document({"/raw": raw, "/form": form})).plans
    arguments = {"body": file | {"text": "x"}}

    if sent:
        assert build(plans["post_raw"], arguments).headers["Content-Type"] == sent
        assert build(plans["act"], arguments).files[0][1][2] == sent
    else:
        for plan in plans.values():
            with pytest.raises(IntegrationError, match="content_type that matches image/"):
                build(plan, arguments)


UPLOAD, PART = {"filename": "a.png", "base64": "AP8="}, ("a.png", b"\x00\xff", "image/png")


@pytest.mark.parametrize("in_branch", [False, True])
@pytest.mark.parametrize(
    ("field", "value", "parts"),
    [
        ({"anyOf": [BINARY, {"type": "null"}]}, UPLOAD, [PART]),
        ({"anyOf": [BINARY, {"type": "null"}]}, None, []),
        ({"anyOf": [{"type": "array", "items": BINARY}, {"type": "null"}]}, [UPLOAD], [PART]),
        ({"oneOf": [BINARY, TEXT]}, UPLOAD, [PART]),
        ({"oneOf": [BINARY, TEXT]}, "id", [(None, b"id", None)]),
        ({"type": "array"}, [{"a": 1}], [(None, b'{"a":1}', "application/json")]),
    ],
)
def test_multipart_fields_with_alternatives(field, value, parts, in_branch):
    body = {"oneOf": [ref("Form"), {"required": ["url"]}]} if in_branch else ref("Form")
    form = {"properties": {"f": field}, "required": ["f"]}
    api = read(document({"/a": taking(body, MULTIPART)}, {"Form": form}))
    arguments = {"body": {"f": value}} if in_branch else {"f": value}

    assert accepts(api.tools[0].parameters, arguments)
    assert build(api.plans["act"], arguments).files == [("f", part) for part in parts]
