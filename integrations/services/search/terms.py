"""Text as the terms that are indexed and looked for. Neither database splits or folds any."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from ...sdk.text import composed

MAX_TERM_LENGTH = 64
MAX_TITLE_CHARACTERS = 1000
MAX_TEXT_CHARACTERS = 1_000_000
# PostgreSQL holds 1 MB for a record, which the title and the frequencies need a part of.
MAX_VOCABULARY_BYTES = 900_000
MAX_QUERY_CHARACTERS = 1000
MAX_QUERY_TERMS = 64
# With pairs alone, 東京都 would find any text that names both 東京 and 京都.
LONGEST_GRAM = 3

# Marks that writers may leave out: accents, Hebrew points, Arabic vowels, glyph variants.
_OPTIONAL = re.compile(
    r"[\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed"
    r"\u180b-\u180f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe2f\U000e0100-\U000e01ef]"
)
# Letters that Unicode does not take apart, although people type them as plain ones.
_PLAIN = {"æ": "ae", "ð": "d", "đ": "d", "ħ": "h", "\u0131": "i", "ł": "l", "ø": "o", "œ": "oe"}
# Thai, Lao, Myanmar, Khmer, kana and Han. Korean too, which joins particles to its words.
_UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u31ff"
    r"\u3400-\u9fff\uac00-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"
)
# What belongs to the character before it: marks, and the rest of a Korean syllable.
_ATTACHED = r"\u1160-\u11ff" + "".join(
    mark for mark in map(chr, range(0x0E00, 0x3100)) if unicodedata.category(mark)[0] == "M"
)
_RUN = re.compile(f"([{_UNSPACED}]+)")
_CHARACTER = re.compile(f".[{_ATTACHED}]*")
_SPACED_LETTER = re.compile(f"[^ {_UNSPACED}]")
# Too short to fill the vocabulary, whatever it holds.
_PART_LENGTH = 20_000
_PART = re.compile(f".{{1,{_PART_LENGTH}}}[^ ]{{0,1000}}")


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        folded = _fold_character(chr(code))
        if len(self) < 100_000:
            self[code] = folded
        return folded


FOLDING = _Folding()


def fold(text: str) -> str:
    """Plain lower-case words and spaces. Each character folds alone, so places can be mapped."""
    return text.translate(FOLDING)


def of_title(title: str) -> list[str]:
    return _split(fold(title[:MAX_TITLE_CHARACTERS])[:MAX_TITLE_CHARACTERS])


def of_text(text: str) -> Counter[str]:
    """How often each term occurs. A part at a time, so that a huge text needs little memory."""
    folded = fold(text[:MAX_TEXT_CHARACTERS])
    if len(folded) <= _PART_LENGTH:
        return Counter(_split(folded))
    counts: Counter[str] = Counter()
    room = MAX_VOCABULARY_BYTES
    for part in _PART.finditer(folded):
        for term, count in Counter(_split(part[0])).items():
            room -= 0 if term in counts else len(term.encode())
            if room < 0:
                return counts
            counts[term] += count
    return counts


def of_query(query: str) -> list[str]:
    """The terms that a record must all have."""
    wanted: list[str] = []
    for word in words_of_query(query):
        characters = _CHARACTER.findall(word) if _RUN.match(word) else [word]
        wanted += _grams(characters, min(len(characters), LONGEST_GRAM))
    return list(dict.fromkeys(map(_compact, wanted)))[:MAX_QUERY_TERMS]


def words_of_query(query: str) -> list[str]:
    words = " ".join(_RUN.split(fold(query[:MAX_QUERY_CHARACTERS]))).split()
    return list(dict.fromkeys(words))[:MAX_QUERY_TERMS]


def places_of(word: str, folded: str) -> Iterator[tuple[int, int]]:
    """Where a query's word is in a folded text. One of a spaced script must stand whole."""
    is_unspaced, start = _RUN.match(word), -1
    while (start := folded.find(word, start + 1)) >= 0:
        end = start + len(word)
        has_letter_before = start and _SPACED_LETTER.match(folded, start - 1)
        if is_unspaced or not (has_letter_before or _SPACED_LETTER.match(folded, end)):
            yield start, end


def _split(folded: str) -> list[str]:
    if not folded.isascii():
        folded = composed(_RUN.sub(_spaced_grams, folded))
    terms = folded.split()
    if max(map(len, terms), default=0) > MAX_TERM_LENGTH:
        return [term[:MAX_TERM_LENGTH] for term in terms]
    return terms


def _spaced_grams(run: re.Match[str]) -> str:
    """With no spaces to go by, any characters in a row may be a word."""
    characters = _CHARACTER.findall(run[0])
    grams = (gram for size in range(LONGEST_GRAM) for gram in _grams(characters, size + 1))
    return f" {' '.join(grams)} "


def _grams(characters: list[str], size: int) -> Iterator[str]:
    return map("".join, zip(*(characters[start:] for start in range(size)), strict=False))


def _compact(term: str) -> str:
    return composed(term)[:MAX_TERM_LENGTH]


def _fold_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" and character != "\N{ZERO WIDTH SPACE}":
        return ""  # A soft hyphen or a joiner, inside a word.
    if category[0] not in "LMN":
        return " "
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(
        _PLAIN.get(part, part) if unicodedata.category(part)[0] in "LMN" else " "
        for part in _OPTIONAL.sub("", parts)
    )
