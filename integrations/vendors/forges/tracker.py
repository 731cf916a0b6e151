"""The issue tools."""

import hashlib
import re
from typing import Any

from pydantic import BaseModel

from integrations.sdk import (
    IntegrationError,
    Issue,
    IssueComment,
    IssueSummary,
    IssueTracker,
    Undoable,
    undoes,
)

from .base import ForgeIntegration
from .errors import READ_ERRORS, is_missing
from .replies import Comment, Thread

# Whatever could start a qualifier or a group, or end a quotation, only separates words.
_WORD = re.compile(r"""[^\s"“”\\:()\x00-\x1f]+""")


class ForgeTracker(ForgeIntegration, IssueTracker):
    def search(self, query: str = "", state: str = "all", limit: int = 10) -> list[IssueSummary]:
        if not query.strip():
            return list(map(_summary, self.api.newest_issues(limit, state=state)))
        words = _WORD.findall(query)
        return list(map(_summary, self.api.search(words, state, limit))) if words else []

    def get(self, id: str, comments: int = 20) -> Issue:
        issue = self._find(id)
        latest = self.api.comments(issue)[::-1][:comments] if comments else []
        return Issue(**dict(_summary(issue)), body=issue.body, comments=list(map(_comment, latest)))

    def create(self, title: str, body: str = "") -> IssueSummary:
        # No undo: deleting an issue takes an administrator, and closing it is not the inverse.
        line = " ".join(title.split())
        return _summary(self.api.write(Thread, "POST", "/issues", title=line, body=body))

    def comment(self, id: str, body: str) -> Undoable[IssueComment]:
        path = f"/issues/{self._find(id).number}/comments"
        comment = self.api.write(Comment, "POST", path, body=body)
        return Undoable(_comment(comment), self._token(f"/issues/comments/{comment.id}", comment))

    def close(self, id: str) -> IssueSummary | Undoable[IssueSummary]:
        issue = self._find(id)
        if issue.state == "closed":
            return _summary(issue)  # Reopening it would undo what someone else did.
        path = f"/issues/{issue.number}"
        closed = self.api.write(Thread, "PATCH", path, state="closed")
        return Undoable(_summary(closed), self._token(path, closed))

    @undoes("comment")
    def delete_comment(self, token: dict[str, Any]) -> None:
        self._require_unchanged(Comment, token, "The comment has been edited or deleted since")
        self.api.send("DELETE", self.api.url + token["path"])

    @undoes("close")
    def reopen(self, token: dict[str, Any]) -> None:
        self._require_unchanged(Thread, token, "The issue has changed since it was closed")
        self.api.write(Thread, "PATCH", token["path"], state="open")

    def _find(self, id: str) -> Thread:
        if not (number := re.fullmatch(r"#?([0-9]{1,10})", id.strip())):
            raise IntegrationError("invalid_arguments", "An issue's id is its number, such as 12.")
        return self.api.issue(int(number[1]))

    def _token(self, path: str, written: Thread | Comment) -> dict[str, str]:
        return {"repository": self.api.name, "path": path, "digest": _digest(written)}

    def _require_unchanged(
        self, model: type[BaseModel], token: dict[str, Any], problem: str
    ) -> None:
        if token["repository"] != self.api.name:
            raise IntegrationError(
                "config", "The connection is for another repository now, so nothing was undone."
            )
        try:
            is_same = _digest(self.api.read(model, token["path"])) == token["digest"]
        except READ_ERRORS as error:
            if not is_missing(error):
                raise
            is_same = False
        if not is_same:
            raise IntegrationError("http", f"{problem}, so nothing was undone.")


def _digest(written: BaseModel) -> str:
    # Not `updated_at`, which a mere mention elsewhere can move.
    parts = {"title", "body", "state", "labels", "comments", "closed_at"}
    return hashlib.sha256(written.model_dump_json(include=parts).encode()).hexdigest()


def _summary(issue: Thread) -> IssueSummary:
    return IssueSummary(
        id=str(issue.number),
        title=issue.title,
        state=issue.state,
        url=issue.html_url,
        author=issue.user,
        labels=issue.labels or [],
        comment_count=issue.comments,
        updated_at=issue.updated_at,
    )


def _comment(comment: Comment) -> IssueComment:
    return IssueComment(
        url=comment.html_url, author=comment.user, created_at=comment.created_at, body=comment.body
    )
