"""The integration: a listing that can resume, and a test that explains the paths."""

import time
from collections.abc import Iterator
from typing import Any

import httpx

from integrations.sdk import (
    Checkpoint,
    DocumentSource,
    Incomplete,
    IntegrationError,
    Skipped,
    SyncItem,
)

from .api import Api, Page
from .paths import names_in, reader
from .records import Shape
from .repeats import Repeats
from .settings import JsonApiSettings
from .walk import Walk

# Each checkpoint is a commit, which would slow a fast API if every page had one.
CHECKPOINT_SECONDS = 5


class JsonApi(DocumentSource):
    """Sync the items of any API that lists them as JSON."""

    TYPE = "json_api"
    NAME = "JSON API"
    CONFIGURATION_ARGS: Any = JsonApiSettings
    SETUP_STEPS = (
        "Enter the address of the list's first page, with any filter and page size. Keep keys out "
        "of it, because every member can see it.",
        "If the API needs a token or a password, choose how it is sent under Authentication.",
        "Say where things are in a reply. A path is names joined by dots, such as `data` or "
        "`body.html`. Then choose how the list is paged.",
        "Press Test connection. If a path finds nothing, the result lists the names that are "
        "there.",
        "Press Preview to see the first five records. Nothing is stored until you press Save.",
    )

    def __init__(self) -> None:
        self._settings: JsonApiSettings = self.CONFIGURATION_ARGS

    def instance_name(self) -> str:
        return f"{self._settings.url.host}{self._settings.url.path}".rstrip("/")

    def verify(self) -> str:
        settings, walk = self._settings, self._walk(None)
        page = next(iter(walk), None)
        if page is None:
            raise IntegrationError("body", f"{walk.gap} Check the address and the items' path.")
        self._require_ids(page)
        notes = [f"The first page has {len(page.ids)} item(s).", walk.gap]
        if settings.paging != "none" and page.next is None:
            notes.append("It names no next page.")
        if len(set(page.ids)) < len(page.ids):
            notes.append("Some share an id, and would become one record.")
        paths = (settings.title_path, settings.text_path)
        unfound = [p for p in paths if all(reader(p)(item) is None for item in page.items or [])]
        if page.items and unfound:
            notes.append(f"The first has no {' or '.join(unfound)}. {names_in(page.items[0])}")
        return " ".join(filter(None, notes))

    def fetch(self) -> Iterator[SyncItem]:
        walk = self._walk(self.cursor)
        try:
            yield from self._list(walk)
        except Exception as error:
            # After any other failure, the place that was reached may be what is wrong.
            yield Checkpoint(walk.cursor if _is_asked_to_wait(error) else None)
            raise
        if self.cursor:
            yield Incomplete("This run went on from where another stopped.", expected=True)
        # Only a listing from the first page sees every edit and deletion.
        yield Checkpoint(None)

    def _walk(self, cursor: object) -> Walk:
        return Walk(Api(self.http, self._settings), self._settings, cursor)

    def _list(self, walk: Walk) -> Iterator[SyncItem]:
        shape, due = Shape(self._settings), time.monotonic() + CHECKPOINT_SECONDS
        repeats = Repeats()
        for number, page in enumerate(walk, 1):
            if number == 1 and not self.cursor:
                self._require_ids(page)
            for place, (id, item) in enumerate(zip(page.ids, page.items or [], strict=True), 1):
                if id is None:
                    yield Skipped(f"Item {place} of page {number}", "It has no id.")
                    yield Incomplete("An item had no id.")
                    continue
                try:
                    record = shape.record(id, item)
                except Exception as error:
                    # Whatever one item holds, it must not stop every run at the same place.
                    repeats.add(id, None)
                    yield Skipped(id, f"The item could not be read: {error}")
                else:
                    repeats.add(id, record)
                    yield record
            if time.monotonic() >= due:
                yield Checkpoint(walk.cursor)
                due = time.monotonic() + CHECKPOINT_SECONDS
        if gap := " ".join(filter(None, [walk.gap, self._gap_from(repeats)])):
            yield Incomplete(f"{gap} Nothing was deleted.")

    def _gap_from(self, repeats: Repeats) -> str:
        repeated, differing = repeats.count()
        if differing:
            return (
                f"{differing} item(s) share an id with a different item. Either they were edited "
                f'during the run, or "{self._settings.id_path}" is not unique.'
            )
        if repeated and self._settings.paging in ("page", "offset"):
            return f"{repeated} item(s) were listed twice, so others may have been missed."
        return ""

    def _require_ids(self, page: Page) -> None:
        if page.items and not any(page.ids):
            raise IntegrationError(
                "config",
                f'The first item has no text or number at "{self._settings.id_path}". '
                f"{names_in(page.items[0])} Check the path to an item's id.",
            )


def _is_asked_to_wait(error: Exception) -> bool:
    return isinstance(error, httpx.HTTPStatusError) and (
        error.response.status_code == 429 or "retry-after" in error.response.headers
    )
