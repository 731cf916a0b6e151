"""Going from page to page, and noticing when the pages do not add up to the whole list."""

from collections.abc import Iterator
from typing import Any

from .api import Api, Page, Position
from .settings import JsonApiSettings

MAX_EMPTY_PAGES = 100

_SHIFTED = "Items were added, moved or removed while the pages were read."


class Walk:
    def __init__(self, api: Api, settings: JsonApiSettings, resume: Any = None) -> None:
        self._api = api
        self._paging = settings.paging
        self._is_numbered = settings.is_numbered
        self._first: Position = None
        if self._is_numbered:
            self._first = int(settings.first_position or settings.paging == "page")
        self._position: Position = resume["position"] if resume else self._first
        # An offset in the address leaves out items that the total includes.
        left_out = int(self._first or 0) if settings.paging == "offset" else 0
        self._count: int = resume["count"] if resume else left_out
        # Two numbers a page, never the ids themselves.
        self._visited: set[int] = set()
        self._empty_pages = 0
        # Why some items may have been missed.
        self.gap = ""

    @property
    def cursor(self) -> dict[str, Any] | None:
        """Where to resume, once the pages given so far are stored."""
        if self._position in (None, self._first):
            return None
        return {"position": self._position, "count": self._count}

    def __iter__(self) -> Iterator[Page]:
        previous = None
        while True:
            page = self._api.get(self._position)
            if problem := self._dead_end(page):
                self.gap = problem
                return
            if previous and not self.gap and self._has_shifted(previous, page):
                self.gap = _SHIFTED
            self._count += len(page.ids)
            self._position = self._after(page)
            yield page
            if self._position is None:
                return
            previous = page

    def _dead_end(self, page: Page) -> str:
        if page.items is None:
            return "The server sent null in place of a page of items."
        self._empty_pages = 0 if page.items else self._empty_pages + 1
        if self._empty_pages > MAX_EMPTY_PAGES:
            return f"The server sent {MAX_EMPTY_PAGES} empty pages in a row."
        content = hash(tuple(page.ids))
        if any(page.ids) and content in self._visited:
            return "The server sent the same page twice. Check the paging settings."
        self._visited |= {content, hash(page.position)}
        return ""

    def _has_shifted(self, previous: Page, page: Page) -> bool:
        """When an item that was already read goes, another slips back over the page boundary."""
        if self._paging != "cursor" and page.total != previous.total:
            return True
        if not self._is_numbered:
            return False
        return page.total is None and self._api.get(previous.position).ids[-1:] != previous.ids[-1:]

    def _after(self, page: Page) -> Position:
        is_short = page.total is not None and self._count < page.total
        has_all = self._is_numbered and page.total is not None and not is_short
        if page.next is None or page.has_more is False or (has_all and not page.has_more):
            if is_short:
                self.gap = f"The server counts {page.total} items, but listed {self._count}."
            elif page.has_more:
                self.gap = "The server says that more follows, but not where."
        elif self._paging == "none":
            self.gap = 'The reply links to a next page. Set the paging to "link_header".'
        elif hash(page.next) in self._visited:
            self.gap = "The server gave the same cursor or next link twice."
        else:
            return page.next
        return None
