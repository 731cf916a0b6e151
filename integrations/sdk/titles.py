"""Titles that arrive as HTML."""

import html
import re


def html_to_line(markup: str) -> str:
    """The words of a short piece of HTML, on one line and with no Markdown."""
    return " ".join(html.unescape(re.sub("</?[A-Za-z!][^<>]*>", "", markup)).split())
