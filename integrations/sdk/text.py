"""Turning markup into readable text."""

import re
import unicodedata
from collections.abc import Iterable
from html import unescape

lazy from html_to_markdown import ConversionOptions, PreprocessingOptions, WarningKind, convert

from .errors import IntegrationError

# What PostgreSQL or UTF-8 cannot hold.
NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")
# The tags that editors leave open, line after line.
_INLINE = re.compile(r"</?(?:font|span|b|i|u|s|em|strong|big|small|tt|nobr)(?=[\s/>])", re.I)
_BLOCK = re.compile(r"</?(?:div|p|center|blockquote|section|article)(?=[\s/>])", re.I)
# Combining marks are among these, and no real text has so many on one letter.
_MANY_MARKS = re.compile(r"([^\w\x00-\x7f]{32})")


def valid_text(text: str) -> str:
    """Replace NUL and lone surrogates, which parsers and databases refuse."""
    return NOT_TEXT.sub("\ufffd", text)


def composed(text: str) -> str:
    """In NFC. Sorting a run of marks takes the square of its length, so long ones go in parts."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return "".join(unicodedata.normalize("NFC", part) for part in _MANY_MARKS.split(text))


def html_to_line(markup: str) -> str:
    """The words of a short piece of HTML, on one line and with no Markdown."""
    return " ".join(unescape(re.sub("</?[A-Za-z!][^<>]*>", "", markup)).split())


def html_title(html: str) -> str:
    """The page's `<title>` on one line, or nothing."""

    metadata = convert(valid_text(html), ConversionOptions(skip_images=True)).metadata
    return " ".join((metadata.document.title or "").split())


def html_to_text(html: str, *, base_url: str | None = None, drop: Iterable[str] = ()) -> str:
    """Convert HTML to Markdown, leaving out images and what the CSS selectors in `drop` match.

    Raises `IntegrationError` rather than lose text that is nested too deeply to be read.
    """

    options = ConversionOptions(
        extract_metadata=False,
        # Its clean-up drops forms and headers, in which some systems wrap a whole page or title.
        preprocessing=PreprocessingOptions(enabled=False),
        skip_images=True,
        compact_tables=True,
        sup_symbol="^",  # Unmarked, 10<sup>3</sup> would read as 103.
        base_url=base_url and valid_text(base_url),
        exclude_selectors=["nav", *drop],
    )
    html = valid_text(html)
    for _ in range(2):
        result = convert(html, options)
        if all(each.kind != WarningKind.DEPTH_LIMIT_EXCEEDED for each in result.warnings):
            return valid_text(result.content or "").strip()
        # The converter stops at a fixed depth. These two tags hold nothing, so they cannot nest.
        html = _BLOCK.sub("<br", _INLINE.sub("<wbr", html))
    raise IntegrationError(
        "body", "The HTML is nested over 1,000 levels deep. Close the tags that are left open."
    )
