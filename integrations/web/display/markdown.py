"""A record's Markdown as HTML. Another system wrote it, so it can load and run nothing."""

import re

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

MAX_CHARACTERS = 100_000
MAX_CELLS = 50_000

_WEB_ADDRESS = re.compile(r"https?://\S", re.IGNORECASE)


def is_web_address(text: str) -> bool:
    """Whether an address from another system is safe to make a link of."""
    return bool(_WEB_ADDRESS.match(text))


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_web_address(url)  # A relative one would lead into Tidegate.


# Line breaks are kept, since a record may be plain text. Open brackets cost time by their depth.
_MARKDOWN = _Markdown("js-default", {"html": False, "breaks": True, "maxNesting": 20})
# A reference would repeat its address without bound, and its definition would not be shown.
_MARKDOWN.disable(["image", "reference"])


def rendered(text: str) -> SafeString | None:
    """None if that would take too long."""
    if len(text) > MAX_CHARACTERS:
        return None
    # A table's short rows are filled up, so a little text can make many cells.
    lines = re.split("[\r\n]+", text)
    if len(lines) * max(line.count("|") for line in lines) > MAX_CELLS:
        return None
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        token.attrs.pop("style", None)  # A column's alignment, which the content policy refuses.
        if token.type in ("heading_open", "heading_close") and token.tag == "h1":
            token.tag = "h2"  # The page has its own.
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs["rel"] = "noopener noreferrer"
    return SafeString(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
