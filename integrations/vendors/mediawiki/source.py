"""Syncing a wiki: one full listing, then its recent changes."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial

import httpx
from pydantic import AwareDatetime, BaseModel, ValidationError

from integrations.sdk import (
    Checkpoint,
    Deleted,
    DocumentSource,
    Incomplete,
    IntegrationError,
    Record,
    Skipped,
    SyncItem,
    concerns_every_item,
)

from . import feeds
from .api import LOGIN_LOST, Api, ListingGap
from .base import WikiIntegration
from .errors import WikiError
from .feeds import POLITE, Position
from .pages import Page, Rendered, batches, look_up, render, wikitext
from .scope import Scope, read_scope

PARALLEL_RENDERS = 4
# A change is stamped when it begins, and may become visible after later ones.
OVERLAP = timedelta(minutes=5)
MOST_RETRIES = 500


class Cursor(BaseModel):
    scope: str  # A digest of what was synced.
    since: AwareDatetime  # By the wiki's clock. Earlier changes have been read.
    listing: Position | None  # None once the full listing has ended.
    retry: list[int] = []  # Pages that were skipped, which no later change may mention.


class MediaWikiSource(WikiIntegration, DocumentSource):
    """Sync a wiki's pages as readable text, and keep up with its recent changes."""

    TYPE = "mediawiki_source"
    SETUP_STEPS = (
        "A public wiki needs only its address: enter that of any page, and go to the last step.",
        "In the wiki, sign in as the account that Tidegate should use, and open "
        "`Special:BotPasswords`.",
        "Under Create a new bot password, enter a name such as `tidegate`. It needs only the "
        "grant `Basic rights`.",
        "Enter the wiki's address, the bot's user name, such as `Account@tidegate`, and the "
        "generated password.",
        "Press Preview to see the first pages, and then Save.",
    )

    def fetch(self) -> Iterator[SyncItem]:
        try:
            yield from self._sync()
        except ListingGap as gap:
            yield Incomplete(gap.message)

    def _sync(self) -> Iterator[SyncItem]:
        scope = read_scope(self.api, self.settings)
        now = feeds.wiki_time(self.api)
        synced = (self.api.url, self.settings.username, scope.namespaces, scope.categories)
        digest = hashlib.sha256(repr(synced).encode()).hexdigest()[:16]
        if cursor := self._usable_cursor(digest, now):
            yield from Run(self.api, scope, cursor).resume()
            return
        scope.require_categories()
        items = Run(self.api, scope, Cursor(scope=digest, since=now, listing=Position())).begin()
        if self.cursor is not None:
            yield Checkpoint(None)
        yield from items

    def _usable_cursor(self, digest: str, now: datetime) -> Cursor | None:
        try:
            cursor = Cursor.model_validate(self.cursor)
        except ValidationError:
            return None
        if cursor.scope != digest or len(cursor.retry) > MOST_RETRIES:
            return None
        return cursor if feeds.changes_reach_back(self.api, cursor.since - OVERLAP, now) else None


class Run:
    def __init__(self, api: Api, scope: Scope, cursor: Cursor) -> None:
        self._api = api
        self._scope = scope
        self._cursor = cursor
        self._failed = set(cursor.retry)
        self._done: set[int] = set()

    def begin(self) -> Iterator[SyncItem]:
        yield from self._list(Position())
        # A page that was moved to an earlier title meanwhile would otherwise count as gone.
        self._done.clear()
        now = feeds.wiki_time(self._api)
        for changes in feeds.recent_changes(self._api, self._cursor.since, now):
            yield from self._read(changes.ids, changed=True)
        yield self._checkpoint()

    def resume(self) -> Iterator[SyncItem]:
        if self._cursor.listing:
            yield from self._list(self._cursor.listing)
            self._done.clear()
        # Before any page is read, so that `_done` holds only pages read after this moment.
        now = feeds.wiki_time(self._api)
        since = self._cursor.since - OVERLAP
        yield from self._read(self._cursor.retry, changed=True)
        for ids in feeds.new_members(self._api, self._scope, since):
            yield from self._read(ids, changed=True)
        for changes in feeds.recent_changes(self._api, since, now):
            yield from self._read(changes.ids, changed=True)
            for ids in feeds.pages_that_include(self._api, self._scope, changes.titles):
                yield from self._read(ids, changed=True)
            self._cursor.since = max(self._cursor.since, changes.until)
            yield self._checkpoint()
        self._cursor.since = now
        yield self._checkpoint()

    def _list(self, start: Position) -> Iterator[SyncItem]:
        for ids, after in feeds.all_pages(self._api, self._scope, start):
            yield from self._read(ids, changed=False)
            self._cursor.listing = after
            yield self._checkpoint()
        self._cursor.listing = None

    def _checkpoint(self) -> Checkpoint:
        # One over the limit marks the list as cut short.
        retry = sorted(self._failed)[: MOST_RETRIES + 1]
        return Checkpoint(self._cursor.model_dump(mode="json") | {"retry": retry})

    def _read(self, ids: list[int], changed: bool) -> Iterator[SyncItem]:
        """Report each page as it is now, whatever the change was that named it."""
        for batch in batches([id for id in ids if id not in self._done]):
            self._done.update(batch)
            pages = look_up(self._api, self._scope, batch, **POLITE)
            with ThreadPoolExecutor(PARALLEL_RENDERS) as pool:
                for item in pool.map(partial(self._item, pages, changed), batch):
                    self._failed.discard(int(item.id))
                    if isinstance(item, Skipped):
                        self._failed.add(int(item.id))
                    yield item

    def _item(
        self, pages: dict[int, Page | None], changed: bool, id: int
    ) -> Record | Deleted | Skipped:
        if id not in pages:
            return Skipped(str(id), "The wiki did not describe the page.")
        page = pages[id]
        if page is None or not self._is_wanted(page):
            return Deleted(str(id))
        try:
            rendered = self._render(page, changed)
        except (IntegrationError, httpx.HTTPError, LookupError, TypeError) as error:
            if concerns_every_item(error) or _is_locked_out(error):
                raise
            return Skipped(str(id), f"{page.title} could not be rendered: {_describe(error)}")
        if changed and not self._scope.admits_categories(rendered.categories):
            return Deleted(str(id))
        return Record(str(id), page.title, rendered.text, page.url, page.updated_at)

    def _render(self, page: Page, changed: bool) -> Rendered:
        if not changed:
            return render(self._api, pageid=page.id, **POLITE)
        # The wiki's cache outlives an edit to a template until the job queue has run.
        text = wikitext(self._api, page, **POLITE)
        return render(self._api, text=text, title=page.title, revid=page.revision, **POLITE)

    def _is_wanted(self, page: Page) -> bool:
        return (
            not page.is_redirect
            and page.namespace in self._scope.namespaces
            and self._scope.admits_categories(page.categories)
        )


def _is_locked_out(error: Exception) -> bool:
    if isinstance(error, WikiError):
        return error.code in (*LOGIN_LOST, "readapidenied")
    return isinstance(error, IntegrationError) and error.kind in ("auth", "config")


def _describe(error: Exception) -> str:
    if isinstance(error, httpx.HTTPStatusError):
        return f"The wiki answered {error.response.status_code}."
    if isinstance(error, httpx.HTTPError):
        return f"The request failed ({type(error).__name__})."
    return str(error) if isinstance(error, IntegrationError) else "The reply is incomplete."
