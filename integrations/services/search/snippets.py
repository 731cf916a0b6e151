"""The part of a text that shows best why it was found."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import accumulate

from . import terms

LENGTH = 240
_LEAD = 50
_SECTION = 4000

Span = tuple[int, int]


@dataclass(frozen=True)
class Snippet:
    # Plain text, each piece with whether it was searched for. A surface escapes and marks them.
    pieces: list[tuple[str, bool]]
    # Where it starts in the whole text.
    offset: int = 0

    def __str__(self) -> str:
        return " ".join("".join(piece for piece, _ in self.pieces).split())


def of(text: str, words: list[str]) -> Snippet:
    spans = _best_spans(text, words) if words else []
    start = max(spans[0][0] - _LEAD, 0) if spans and spans[0][1] > LENGTH // 2 else 0
    if start:
        start = text.find(" ", start, spans[0][0]) + 1 or start
    end = start + LENGTH
    if end < len(text):
        end = max(text.rfind(" ", end - 30, end + 1), 0) or end
    pieces, at = [("…" if start else "", False)], start
    for left, right in spans:
        if at < right <= end:
            pieces += [(text[at:left], False), (text[max(at, left) : right], True)]
            at = right
    pieces += [(text[at:end], False), ("…" if end < len(text) else "", False)]
    return Snippet([piece for piece in pieces if piece[0]], start)


def _best_spans(text: str, words: list[str]) -> list[Span]:
    """The first stretch of a snippet's length that has the most of the words."""
    best: list[Span] = []
    most = 0
    for start in range(0, len(text), _SECTION):
        # The margins keep a word that lies across two sections whole in one of them.
        base = max(start - LENGTH, 0)
        section = text[base : start + _SECTION + LENGTH]
        folded = terms.fold(section)
        found = sorted((*place, word) for word in words for place in terms.places_of(word, folded))
        # Left out at the front, because the cut may have made a word of half of one.
        found = [place for place in found if place[0] or not base]
        if base + len(section) < len(text):
            found = [place for place in found if place[1] < len(folded)]
        count, stretch = _densest(found, enough=len(words))
        if count > most:
            most, best = count, [(base + a, base + b) for a, b in _unfolded(section, stretch)]
        if most == len(words):
            break
    return best


def _densest(found: list[tuple[int, int, str]], enough: int) -> tuple[int, list[Span]]:
    most, first = 0, 0
    for index, (start, _, _) in enumerate(found):
        near = found[index : bisect_left(found, (start + LENGTH - _LEAD,))]
        if (count := len({word for _, _, word in near})) > most:
            most, first = count, index
        if most == enough:
            break
    return most, [(start, end) for start, end, _ in found[first : first + LENGTH]]


def _unfolded(text: str, spans: list[Span]) -> list[Span]:
    """Places in the folded text, as places in the text itself."""
    if text.isascii():
        return spans
    ends = list(accumulate(len(terms.FOLDING[ord(character)]) for character in text))
    return [
        (bisect_right(ends, start), max(bisect_right(ends, end), bisect_left(ends, end) + 1))
        for start, end in spans
    ]
