"""Requests about one repository, as far as both systems take them alike."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import httpx
from pydantic import BaseModel

from integrations.sdk import IntegrationError, bearer_header, server_time

from .errors import explained, moved
from .replies import Account, Comment, Repository, Thread
from .settings import ForgeSettings

Query = Mapping[str, Any]

# GitHub lists pull requests among the issues, and a repository may have little else.
MOST_SCANNED = 1000


class Page[Item: BaseModel](NamedTuple):
    query: Query
    items: list[Item]


class Api(ABC):
    HEADERS: ClassVar[Query]
    LARGEST_PAGE: ClassVar[Query]
    # Lists issues by the time they were opened, newest first.
    NEWEST_ISSUES: ClassVar[Query]
    # Between a repository's address and the branch, in the address of a file's page.
    FILE_PAGES: ClassVar[str]

    def __init__(self, http: httpx.Client, settings: ForgeSettings) -> None:
        self._http = http
        self._headers = dict(self.HEADERS)
        if settings.token:
            self._headers |= bearer_header(settings.token)
        self.name = settings.repository
        self.root = self.root_of(settings.url)
        self.url = f"{self.root}/repos/{self.name}"

    @staticmethod
    @abstractmethod
    def root_of(site: str) -> str:
        """The address of the API of the server whose pages are at `site`."""

    @abstractmethod
    def product(self) -> str:
        """The system's name, with its version if it has one."""

    @abstractmethod
    def search(self, words: list[str], state: str, limit: int) -> list[Thread]:
        """The repository's issues that hold all the words."""

    def send(
        self, method: str, url: str, query: Query | None = None, **body: Any
    ) -> httpx.Response:
        try:
            # A redirect can lead into another repository, and would turn a POST into a GET.
            response = self._http.request(
                method,
                url,
                params=query,
                json=body or None,
                headers=self._headers,
                follow_redirects=False,
            )
        except httpx.HTTPStatusError as error:
            if known := explained(error.response, self._subject(url)):
                raise known from error
            raise
        if not response.is_success:
            raise moved(self._subject(url))
        return response

    def _subject(self, url: str) -> str:
        if not url.startswith(self.url):
            return f"The API at {self.root}"
        if issue := re.match(r"/issues/(\d+)", url.removeprefix(self.url)):
            return f"Issue {issue[1]} of {self.name}"
        return f"The repository {self.name}"

    def read[Item: BaseModel](self, model: type[Item], path: str, **query: Any) -> Item:
        return model.model_validate(self.send("GET", self.url + path, query).json())

    def write[Item: BaseModel](
        self, model: type[Item], method: str, path: str, **body: Any
    ) -> Item:
        return model.model_validate(self.send(method, self.url + path, **body).json())

    def pages[Item: BaseModel](
        self, model: type[Item], path: str, query: Query
    ) -> Iterator[Page[Item]]:
        query, asked = {**self.LARGEST_PAGE, **query}, []
        while query not in asked:
            asked.append(query)
            response = self.send("GET", self.url + path, query)
            if not isinstance(items := response.json(), list):
                raise IntegrationError("body", "The server's reply is not the expected list.")
            yield Page(query, [model.model_validate(item) for item in items])
            if not (items and "next" in response.links):
                return
            # Only its query: behind a proxy, a server may not know the address that reaches it.
            query = dict(httpx.URL(response.links["next"]["url"]).params)
        raise IntegrationError("body", "The server's pages lead in a circle. Try again later.")

    def listed[Item: BaseModel](self, model: type[Item], path: str, query: Query) -> Iterator[Item]:
        return (item for page in self.pages(model, path, query) for item in page.items)

    def repository(self) -> tuple[Repository, datetime]:
        """The repository, and the time by the server's clock."""
        response = self.send("GET", self.url)
        now = server_time(response) or datetime.now(UTC)
        return Repository.model_validate(response.json()), now

    def account(self) -> str | None:
        """Whose token this is, unless its permissions do not reach that far."""
        try:
            return Account.model_validate(self.send("GET", f"{self.root}/user").json()).login
        except httpx.HTTPStatusError as error:
            if error.response.status_code != 403:
                raise
            return None

    def newest_issues(self, limit: int, **query: Any) -> list[Thread]:
        threads = islice(
            self.listed(Thread, "/issues", {**self.NEWEST_ISSUES, **query}), MOST_SCANNED
        )
        return list(islice((thread for thread in threads if thread.is_issue), limit))

    def issue(self, number: int) -> Thread:
        thread = self.read(Thread, f"/issues/{number}")
        if not thread.is_issue:
            raise IntegrationError(
                "not_found", f"Number {number} is a pull request, not an issue. Use search."
            )
        return thread

    def comments(self, issue: Thread) -> list[Comment]:
        path = f"/issues/{issue.number}/comments"
        return list(self.listed(Comment, path, {})) if issue.comments else []
