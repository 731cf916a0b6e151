"""Looking pages up and rendering them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from integrations.sdk import html_to_text

from .api import Api, Json
from .scope import Scope

# The most ids or titles that any account may name in one request.
BATCH = 50

_FURNITURE = (
    "style",
    "script",
    ".mw-editsection",
    ".toc",
    ".mw-cite-backlink",
    ".navbox",
    ".noprint",
)
# Links within the wiki become plain words: those to missing pages lead to the editor.
_INNER_LINK = re.compile(r'<a (?![^<>]*class="external)[^<>]*>')


@dataclass(frozen=True)
class Page:
    id: int
    title: str
    namespace: int
    url: str
    is_redirect: bool
    revision: int
    updated_at: datetime
    categories: list[str]  # Only those of the filter.


@dataclass(frozen=True)
class Rendered:
    text: str
    categories: list[str]


def batches[Item](items: list[Item]) -> Iterator[list[Item]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


def about_pages(scope: Scope) -> Json:
    """The query parameters whose result `page_from` reads."""
    return {
        "prop": ["info", "revisions", *(["categories"] if scope.categories else [])],
        "inprop": "url",
        "rvprop": ["ids", "timestamp"],
        "clcategories": scope.categories or None,
        "cllimit": "max" if scope.categories else None,
    }


def page_from(found: Json) -> Page:
    revision = found["revisions"][0]
    return Page(
        id=found["pageid"],
        title=found["title"],
        namespace=found["ns"],
        url=found["canonicalurl"],
        is_redirect=bool(found.get("redirect")),
        revision=revision["revid"],
        updated_at=datetime.fromisoformat(revision["timestamp"]),
        categories=[each["title"].partition(":")[2] for each in found.get("categories", [])],
    )


def look_up(api: Api, scope: Scope, ids: list[int], **extra: Any) -> dict[int, Page | None]:
    """None stands for a page that the wiki says is gone. One it does not describe is left out."""
    merged: dict[int, Json] = {}
    if ids:
        for part, _ in api.follow(pageids=ids, **about_pages(scope), **extra):
            for found in filter(None, part.get("pages") or []):
                merged.setdefault(found["pageid"], {}).update(found)
    return {
        id: None if found.get("missing") else page_from(found)
        for id, found in merged.items()
        if found.get("missing") or found.get("revisions")
    }


def wikitext(api: Api, page: Page, **extra: Any) -> str:
    reply = api.read("parse", oldid=page.revision, prop="wikitext", **extra)
    return str(reply["parse"]["wikitext"])


def render(api: Api, **what: Any) -> Rendered:
    parsed = api.read(
        "parse",
        prop=["text", "categories"],
        disableeditsection=True,
        disabletoc=True,
        disablelimitreport=True,
        **what,
    )["parse"]
    return Rendered(
        text=html_to_text(_INNER_LINK.sub("<a>", parsed["text"]), drop=_FURNITURE),
        categories=[str(each["category"]) for each in parsed["categories"]],
    )
