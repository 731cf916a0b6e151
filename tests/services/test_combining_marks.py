"""A long run of combining marks stalls neither reading a file, nor indexing, nor a query."""

import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations.sdk import file_to_text
from integrations.sdk.text import composed
from integrations.services.search import terms

# Out of order, and not among the accents that search leaves out.
MARKS = "\u0951\u093c"


@pytest.fixture
def normalized(monkeypatch):
    """The length of each text that is normalized."""
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata,
        "normalize",
        lambda form, text: lengths.append(len(text)) or normalize(form, text),
    )
    return lengths


@pytest.mark.parametrize(
    "read",
    [
        terms.of_title,
        terms.of_text,
        lambda text: file_to_text("a.txt", text.encode()).split(),
        lambda text: file_to_text("a.html", f"<title>{text}</title>".encode()).split(),
    ],
)
def test_a_run_of_marks_is_normalized_in_short_parts(read, normalized):
    assert "tide" in read("tide a" + MARKS * 5000)
    assert 0 < max(normalized) < 100


def test_a_word_with_endless_marks_is_found_by_itself(normalized):
    word = "a" + MARKS * 400
    assert terms.of_query(word) == list(terms.of_text(word))
    assert max(normalized) < 100


def test_no_mark_escapes_the_cut(normalized):
    for mark in map(chr, range(sys.maxunicode + 1)):
        if unicodedata.combining(mark) or mark in "\u0f73\u0f75\u0f81":  # These hold two marks.
            composed("e\u0301" + (mark + MARKS) * 50)
    assert max(normalized) < 100


@given(st.text(st.characters(categories=["L", "M", "Z", "P"]), max_size=31))
def test_ordinary_text_is_composed_as_usual(text):
    assert composed(text) == unicodedata.normalize("NFC", text)
