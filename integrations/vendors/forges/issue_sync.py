"""Syncing issues: those that changed, or whose comments did, since the last run."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from pydantic import AwareDatetime, BaseModel

from integrations.sdk import Incomplete, Record, Skipped, SyncItem

from .api import Api, Page
from .errors import READ_ERRORS, is_missing, reason_to_skip
from .replies import Comment, Thread

# A change is stamped when it begins, and may become visible after later ones.
OVERLAP = timedelta(minutes=2)


class IssueProgress(BaseModel):
    since: AwareDatetime | None = None  # By the server's clock. Earlier changes have been read.
    # During a listing: when it began, and when the last issue that is done was opened.
    began: AwareDatetime | None = None
    reached: AwareDatetime | None = None
    retry: set[int] = set()


class IssueSync:
    def __init__(self, api: Api, progress: IssueProgress) -> None:
        self._api = api
        self._progress = progress
        self._listed: set[int] = set()
        self._done: set[int] = set()
        self._has_shifted = False

    def changes(self, now: datetime) -> Iterator[SyncItem]:
        progress = self._progress
        progress.began = progress.began or now
        since = {"since": _stamp(progress.since - OVERLAP)} if progress.since else {}
        for issue in self._list(since):
            if progress.reached is None or issue.created_at <= progress.reached:
                yield self._read(issue)
                progress.reached = issue.created_at
        commented = self._commented(since) if since else set()
        for number in sorted((commented | progress.retry) - self._done):
            yield from self._look_up(number)
        if self._has_shifted:
            yield Incomplete("Issues were added or removed while they were being listed.")
        else:
            progress.since = progress.began
        progress.began = progress.reached = None

    def _list(self, since: dict[str, str]) -> Iterator[Thread]:
        query = {**self._api.NEWEST_ISSUES, "state": "all", **since}
        previous: Page[Thread] | None = None
        for page in self._api.pages(Thread, "/issues", query):
            fresh = [thread for thread in page.items if thread.number not in self._listed]
            self._listed.update(thread.number for thread in fresh)
            if previous and self._lost_one_between(previous, page):
                self._has_shifted = True
            yield from (thread for thread in fresh if thread.is_issue)
            previous = page

    def _lost_one_between(self, previous: Page[Thread], page: Page[Thread]) -> bool:
        """After a deletion, the first issue of a page slides onto the one that was already read."""
        if page.items and page.items[0].number == previous.items[-1].number - 1:
            return False
        again = next(self._api.pages(Thread, "/issues", previous.query))
        return any(thread.number not in self._listed for thread in again.items)

    def _commented(self, since: dict[str, str]) -> set[int]:
        """Editing a comment does not count as a change to its issue."""
        comments = self._api.listed(Comment, "/issues/comments", since)
        found = (re.search(r"/issues/(\d+)#", comment.html_url) for comment in comments)
        return {int(match[1]) for match in found if match}

    def _look_up(self, number: int) -> Iterator[Record | Skipped]:
        try:
            issue = self._api.issue(number)
        except READ_ERRORS as error:
            # Lost access looks the same as deletion, so removing it is left to a full listing.
            if is_missing(error):
                self._progress.retry.discard(number)
            else:
                yield self._skip(number, error)
        else:
            yield self._read(issue)

    def _read(self, issue: Thread) -> Record | Skipped:
        self._done.add(issue.number)
        try:
            comments = self._api.comments(issue)
        except READ_ERRORS as error:
            return self._skip(issue.number, error)
        self._progress.retry.discard(issue.number)
        return _record(issue, comments)

    def _skip(self, number: int, error: Exception) -> Skipped:
        reason = reason_to_skip(error)
        self._progress.retry.add(number)
        return Skipped(f"issue:{number}", reason)


def _record(issue: Thread, comments: list[Comment]) -> Record:
    parts = [issue.body]
    for comment in comments:
        day = comment.created_at.astimezone(UTC).date()
        parts.append(f"Comment by {comment.user or 'a deleted account'}, {day}:\n{comment.body}")
    return Record(
        id=f"issue:{issue.number}",
        title=f"#{issue.number} {issue.title}",
        text="\n\n".join(filter(None, parts)),
        url=issue.html_url,
        updated_at=issue.updated_at,
        data={"state": issue.state, "author": issue.user, "labels": issue.labels or []},
    )


def _stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
