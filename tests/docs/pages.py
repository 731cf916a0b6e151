"""The manual as its readers see it: pages, with examples, links and anchors."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


@cache
def _tokens(path):
    return MarkdownIt("commonmark").enable("table").parse(path.read_text())


def examples(page):
    """Indented blocks too, which have no language."""
    return [
        Example(page, token.map[0] + 1, token.info, token.content)
        for token in _tokens(ROOT / page)
        if token.type in ("fence", "code_block")
    ]


def links(path):
    parts = [part for token in _tokens(path) for part in token.children or []]
    return [link for part in parts if (link := part.attrGet("href") or part.attrGet("src"))]


def anchors(path):
    """As GitHub and Gitea make them from headings."""
    tokens, seen, found = _tokens(path), Counter(), set()
    for number, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(part.content for part in tokens[number + 1].children)
            anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            found.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
            seen[anchor] += 1
    return found
