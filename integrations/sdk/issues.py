"""The shipped type for systems that track issues."""

from abc import abstractmethod
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from .base import BaseIntegration
from .tools import Undoable, tool

# Text, because not every system numbers its issues.
IssueId = Annotated[str, Field(min_length=1, max_length=100, coerce_numbers_to_str=True)]


class IssueSummary(BaseModel):
    id: str
    title: str
    state: Literal["open", "closed"]
    url: str
    author: str = ""
    labels: list[str] = []
    comment_count: int = 0
    updated_at: datetime | None = None


class IssueComment(BaseModel):
    url: str
    author: str = ""
    created_at: datetime | None = None
    body: str


class Issue(IssueSummary):
    body: str = ""
    # Newest first, so that a result which is cut to size loses the oldest.
    comments: list[IssueComment] = []


class IssueTracker(BaseIntegration):
    """One project's issues, which agents look up, open, discuss and close."""

    INTEGRATION_TYPE_NAME = "Issue tracker"

    @abstractmethod
    @tool(
        writes=False,
        use_cases=["Find out whether a problem is already reported", "List the open issues"],
        evidence=lambda found: f"The search found {len(found)} issue(s).",
    )
    def search(
        self,
        query: Annotated[str, Field(max_length=200)] = "",
        state: Literal["open", "closed", "all"] = "all",
        limit: Annotated[int, Field(ge=1, le=50)] = 10,
    ) -> list[IssueSummary]:
        """Search the project's issues. Returns each match's id, title, state, labels and address.

        Args:
            query: Plain words that must all occur, with no operators. Empty lists the newest.
            state: Which issues to consider.
            limit: The most matches to return.
        """

    @abstractmethod
    @tool(
        writes=False,
        use_cases=["Read an issue and its discussion", "Check whether an issue is still open"],
        evidence=lambda issue: f'Issue {issue.id}, "{issue.title}", is {issue.state}: {issue.url}',
    )
    def get(self, id: IssueId, comments: Annotated[int, Field(ge=0, le=100)] = 20) -> Issue:
        """Read one issue. Returns its state, its text and its latest comments, newest first.

        Args:
            id: The issue's id, as `search` or `create` gives it.
            comments: The most comments to return.
        """

    @abstractmethod
    @tool(
        writes=True,
        use_cases=["Report a problem", "Record work that a person should do"],
        evidence=lambda issue: f'Opened issue {issue.id}, "{issue.title}": {issue.url}',
    )
    def create(
        self,
        title: Annotated[str, Field(max_length=255, pattern=r"\S")],
        body: Annotated[str, Field(max_length=65_000)] = "",
    ) -> IssueSummary | Undoable[IssueSummary]:
        """Open a new issue. Returns its id and address. Search first, to avoid a duplicate.

        Args:
            title: One line that names the problem or the task.
            body: The details, in Markdown.
        """

    @abstractmethod
    @tool(
        writes=True,
        use_cases=["Add findings to an issue", "Say why an issue is about to be closed"],
        evidence=lambda comment: f"Commented at {comment.url}",
    )
    def comment(
        self, id: IssueId, body: Annotated[str, Field(max_length=65_000, pattern=r"\S")]
    ) -> IssueComment | Undoable[IssueComment]:
        """Add a comment to an issue. Returns the comment with its address.

        Args:
            id: The issue's id, as `search` or `create` gives it.
            body: The comment, in Markdown.
        """

    @abstractmethod
    @tool(
        writes=True,
        use_cases=["Close an issue that is resolved or no longer applies"],
        evidence=lambda issue: f'Issue {issue.id}, "{issue.title}", is {issue.state}: {issue.url}',
    )
    def close(self, id: IssueId) -> IssueSummary | Undoable[IssueSummary]:
        """Close an issue, and return it. One that is already closed is left as it is.

        Args:
            id: The issue's id, as `search` or `create` gives it.
        """
