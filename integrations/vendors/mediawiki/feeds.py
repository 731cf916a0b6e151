"""The listings that tell a sync which pages to read."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from .api import Api, Json, ListingGap
from .pages import BATCH, batches
from .scope import Scope

# Sent with every request of a sync, so that it gives way when the wiki's replicas fall behind.
POLITE = {"maxlag": 5}
# A wiki does not say how long it keeps recent changes. The default is 90 days.
SURELY_KEPT = timedelta(days=1)


@dataclass(frozen=True)
class Position:
    """A place in the full listing: which namespace or category, and where in it."""

    part: int = 0
    start: Json | None = None


@dataclass(frozen=True)
class Changes:
    ids: list[int]
    titles: list[str]
    until: datetime


def wiki_time(api: Api) -> datetime:
    return datetime.fromisoformat(api.read(curtimestamp=True, **POLITE)["curtimestamp"])


def all_pages(api: Api, scope: Scope, at: Position) -> Iterator[tuple[list[int], Position]]:
    """Batches of page ids, each with the position that follows it."""
    queries: list[Json] = [_members(scope, title) for title in scope.categories] or [
        {"list": "allpages", "apnamespace": n, "apfilterredir": "nonredirects", "aplimit": BATCH}
        for n in scope.namespaces
    ]
    for part, query in enumerate(queries[at.part :], at.part):
        for found, start in api.follow(at.start if part == at.part else None, **query, **POLITE):
            after = Position(part, start) if start else Position(part + 1)
            yield _ids(_rows(found, query["list"])), after


def changes_reach_back(api: Api, since: datetime, now: datetime) -> bool:
    if now - since < SURELY_KEPT:
        return since <= now
    # Entries expire oldest first, so one from before `since` vouches for all later ones.
    found = api.read(list="recentchanges", rcdir="newer", rclimit=1, rcprop="timestamp", **POLITE)
    oldest = _rows(found.get("query") or {}, "recentchanges")
    return bool(oldest) and datetime.fromisoformat(oldest[0]["timestamp"]) < since


def recent_changes(api: Api, since: datetime, until: datetime) -> Iterator[Changes]:
    """Of every namespace: a move is logged under the old title, and templates live elsewhere."""
    for found, _ in api.follow(
        list="recentchanges",
        rcdir="newer",
        rcstart=_timestamp(since),
        rcend=_timestamp(until),
        rctype=["edit", "new", "log"],
        rcprop=["ids", "title", "timestamp", "loginfo"],
        rclimit=BATCH,
        **POLITE,
    ):
        if rows := _rows(found, "recentchanges"):
            titles = {row.get("title") for row in rows}
            titles |= {(row.get("logparams") or {}).get("target_title") for row in rows}
            last = datetime.fromisoformat(rows[-1]["timestamp"])
            yield Changes(_ids(rows), sorted(filter(None, titles)), last)


def pages_that_include(api: Api, scope: Scope, titles: list[str]) -> Iterator[list[int]]:
    for some in batches(titles):
        for found, _ in api.follow(
            titles=some,
            prop="transcludedin",
            tiprop="pageid",
            tinamespace=scope.namespaces,
            tilimit="max",
            **POLITE,
        ):
            yield _ids(
                [row for page in _rows(found, "pages") for row in page.get("transcludedin", [])]
            )


def new_members(api: Api, scope: Scope, since: datetime) -> Iterator[list[int]]:
    """A template can put a page in a category long after any edit, when the job queue runs."""
    newest = {"cmsort": "timestamp", "cmdir": "newer", "cmstart": _timestamp(since)}
    for title in scope.categories:
        for found, _ in api.follow(**_members(scope, title), **newest, **POLITE):
            yield _ids(_rows(found, "categorymembers"))


def _members(scope: Scope, category: str) -> Json:
    return {
        "list": "categorymembers",
        "cmtitle": category,
        "cmnamespace": scope.namespaces,
        "cmlimit": BATCH,
    }


def _rows(found: Json, name: str) -> list[Json]:
    rows = found.get(name)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ListingGap("The wiki left out a part of a listing.")
    return rows


def _ids(rows: list[Json]) -> list[int]:
    # A log entry about something other than a page has the id 0.
    return list(dict.fromkeys(row["pageid"] for row in rows if row.get("pageid")))


def _timestamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"
