"""What a sync is made of: the items of a listing, and the manager that stores them."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar

lazy from .monitors import Report


@dataclass(slots=True)
class Record:
    """One item of the other system. `id` must stay the same for as long as the item exists."""

    id: str | int
    title: str | None = None
    text: str | None = None
    url: str | None = None
    updated_at: datetime | str | None = None
    data: Any = None
    # Anything that changes when the item does, such as an ETag. See `known_versions`.
    version: str | None = None


@dataclass(frozen=True, slots=True)
class Unchanged:
    """The item is still there, with the version that is stored."""

    id: str | int


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Everything before this is stored with `cursor`, which the next run finds in `self.cursor`.

    `Checkpoint(None)` as the first item says that this listing starts from the beginning after all.
    """

    cursor: Any


@dataclass(frozen=True, slots=True)
class Deleted:
    id: str | int


@dataclass(frozen=True, slots=True)
class Skipped:
    """The item exists but could not be read. What is stored of it stays."""

    id: str | int
    reason: str


@dataclass(frozen=True, slots=True)
class Incomplete:
    """The listing may have gaps, so absence from it proves nothing."""

    reason: str
    # True where that is normal, as for a feed. The run then still counts as succeeded.
    expected: bool = False


SyncItem = Record | Unchanged | Checkpoint | Deleted | Skipped | Incomplete
Listing = Iterable[SyncItem] | AsyncIterable[SyncItem] | Awaitable[Iterable[SyncItem]]


class BaseIntegrationManager(ABC):
    """Stores what the integrations of a type fetch."""

    DEFAULT_SCHEDULE: ClassVar[str] = "1h"
    LONGEST_BACK_OFF: ClassVar[timedelta] = timedelta(days=1)
    # Whether losing more than half of the records at once waits for a person.
    HOLDS_LARGE_LOSSES: ClassVar[bool] = True

    # The host sets these for each run.
    data_set_id: int
    connection_id: int
    store: Callable[[Listing], None]
    # Opens and resolves the findings of one category.
    report: Callable[[Report], None]
    # If true, `store` only counts, and a manager with models of its own must not write them.
    dry_run: bool

    @abstractmethod
    def sync(self, integration: Any) -> None:
        """Fetch from the integration, and hand the items to `self.store`."""
