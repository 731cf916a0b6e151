from hypothesis import given
from hypothesis import strategies as st

from integrations.sdk.scrubbing import Scrubber
from integrations.services.calling import results
from integrations.services.calling.results import shape
from integrations.services.calling.toolbox import tool_name
from integrations.services.plain import json_text

texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=200)
data = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner) | st.dictionaries(texts, inner),
)


def is_start_of(part, whole):
    if isinstance(part, dict):
        return all(is_start_of(value, whole[key]) for key, value in part.items())
    if isinstance(part, list):
        return len(part) <= len(whole) and all(map(is_start_of, part, whole, strict=False))
    return whole.startswith(part) if isinstance(part, str) else part in (whole, None)


@given(st.lists(data) | st.dictionaries(texts, data), st.integers(4, 400))
def test_a_cut_result_fits_and_invents_nothing(value, limit):
    cut, truncated = shape(value, Scrubber([]), limit)

    assert len(json_text(cut)) <= limit
    assert is_start_of(cut, value)
    assert truncated == (cut != value)


def test_a_secret_at_the_cut_is_scrubbed_first():
    assert shape("ab long-secret-value", Scrubber(["long-secret-value"]), 10) == (
        "ab [redact",
        True,
    )


@given(st.sets(st.text(min_size=1, max_size=80), min_size=2))
def test_tool_names_are_short_safe_and_distinct(tools):
    names = {tool_name("a-connection-of-20ch-12", tool) for tool in tools}

    assert len(names) == len(tools)
    for name in names:
        assert len(name) <= 48 and name.isascii()
        assert name.replace("_", "").replace("-", "").isalnum()


def test_a_deep_result_is_not_written_out_once_for_each_level(monkeypatch):
    value, written = {"text": "ebb " * 500_000, "items": [{"id": n} for n in range(9000)]}, []
    for level in range(40):
        value = {"level": level, "children": [value]}
    monkeypatch.setattr(results, "json_text", lambda d: written.append(json_text(d)) or written[-1])

    cut, truncated = shape(value, Scrubber([]), 2000)

    assert truncated and is_start_of(cut, value) and "ebb ebb" in json_text(cut)
    assert sum(map(len, written)) < len(json_text(value))
