import json

import pytest

from integrations.web.display.readable import MAX_PARTS, Part, changes, parts, result_parts, visible


@pytest.mark.parametrize(
    "code", ["000D", "001B", "00A0", "00AD", "200B", "2028", "202E", "2066", "3164", "E0041"]
)
def test_a_character_that_hides_is_shown_as_its_code(code):
    assert visible(f"a{chr(int(code, 16))}b") == f"a<mark>U+{code}</mark>b"


def test_ordinary_text_is_only_escaped():
    assert visible("Åland 灯台 שלום\n\t<mark>") == "Åland 灯台 שלום\n\t&lt;mark&gt;"


def test_text_is_told_from_json_and_lifted_out_of_it():
    assert parts({"a": "5", "b": 5, "c": [{"text": "x\ny"}, None], "d": {}}) == [
        Part(("a",), "5", False),
        Part(("b",), "5", True),
        Part(("c", "item 1", "text"), "x\ny", False),
        Part(("c", "item 2"), "null", True),
        Part(("d",), "{}", True),
    ]


def test_too_many_parts_become_one_with_nothing_lost():
    value = {"lines": ["a\nb"] * (MAX_PARTS + 1)}
    [part] = parts(value)
    assert json.loads(part.text) == value


def test_binary_content_is_described():
    image = {"type": "image", "data": "A" * 4000, "mimeType": "image/png"}
    result = {"content": [{"type": "text", "text": "Hello"}, image], "structured": {"n": 1}}
    assert [part.text for part in result_parts(result, has_blocks=True)] == [
        "Hello",
        "image/png of about 3,000 bytes, which this page does not show.",
        '{"n": 1}',
    ]


def test_the_order_of_keys_is_no_change():
    before = {"description": "Old", "writes": False, "parameters": {"a": 1, "b": 2}}
    after = before | {"description": "New", "parameters": {"b": 2, "a": 1}}
    changed = [line for line in changes(before, after) if line[0] != " "]
    assert changed == [("-", "Description: Old"), ("+", "Description: New")]
