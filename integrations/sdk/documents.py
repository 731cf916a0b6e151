"""The shipped types for systems that hold documents."""

from abc import abstractmethod
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from .base import BaseIntegration
from .sync import BaseIntegrationManager, Listing
from .tools import Undoable, tool

Words = Annotated[str, Field(min_length=1, max_length=300)]


class DocumentManager(BaseIntegrationManager):
    def sync(self, integration: DocumentSource) -> None:
        self.store(integration.fetch())


class DocumentSource(BaseIntegration):
    """Content that is synced into a data set."""

    INTEGRATION_TYPE_NAME = "Document source"
    INTEGRATION_MANAGER = DocumentManager

    @abstractmethod
    def fetch(self) -> Listing:
        """List everything, or what has changed since `self.cursor`."""


class DocumentSummary(BaseModel):
    id: str
    title: str
    url: str
    snippet: str = ""
    updated_at: datetime | None = None


class Document(BaseModel):
    id: str
    title: str
    url: str
    updated_at: datetime | None = None
    text: str


class DocumentPublisher(BaseIntegration):
    """A place where agents look documents up and publish them."""

    INTEGRATION_TYPE_NAME = "Document publisher"

    @abstractmethod
    @tool(
        writes=False,
        use_cases=["Find out whether a document on a subject exists"],
        evidence=lambda found: f"The search found {len(found)} document(s).",
    )
    def search(
        self, query: Words, limit: Annotated[int, Field(ge=1, le=50)] = 10
    ) -> list[DocumentSummary]:
        """Search the live system. Returns each match's id, title, address and a snippet.

        Args:
            query: Words to look for.
            limit: The most matches to return.
        """

    @abstractmethod
    @tool(
        writes=False,
        use_cases=["Read a document as it is now", "Fetch a document's markup before editing it"],
        evidence=lambda document: f'Read "{document.title}" at {document.url}.',
    )
    def get(self, id: Words, format: Literal["readable", "source"] = "readable") -> Document:
        """Read one document. Returns its title, address, time of last change and text.

        Args:
            id: The document's id, as `search` gives it.
            format: "readable" for plain text, or "source" for the markup that `publish` takes.
        """

    @abstractmethod
    @tool(
        writes=True,
        use_cases=["Create a document", "Replace a document's text"],
        evidence=lambda document: f'Published "{document.title}" at {document.url}.',
    )
    def publish(
        self, title: Words, text: str, summary: str = ""
    ) -> DocumentSummary | Undoable[DocumentSummary]:
        """Create the document with this title, or replace its text. Returns its id and address.

        Args:
            title: The document's title. Use `search` to see whether it is taken.
            text: The whole new text, in the system's own markup. `get` gives the current one.
            summary: A short reason for the change, where the system keeps a history.
        """
