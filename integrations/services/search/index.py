"""What the index of either database can do. Its tables are made by a migration, in plain SQL."""

from collections import Counter
from typing import Any, NamedTuple, Protocol

# A statement and its parameters.
Sql = tuple[str, tuple[Any, ...]]


class Entry(NamedTuple):
    connection_id: int
    record_id: int
    # As `Index.encode` gives them. Both are empty for a record that cannot be found.
    terms: tuple[str, str] = ("", "")


class Query(NamedTuple):
    terms: list[str]
    # Selects the `id` of each connection to look in.
    connections: Sql
    limit: int
    offset: int
    # Look each match up among the records, which costs time. An index that is current need not.
    skips_deleted: bool


class Index(Protocol):
    def encode(self, title: list[str], text: Counter[str]) -> tuple[str, str]:
        """A record's terms, in the form that `write` sends."""

    def write(self, entries: list[Entry]) -> None:
        """Inside a transaction, replace these records' entries. One with no terms is removed."""

    def tidy(self) -> None:
        """Do what was put off while writing."""

    def best(self, query: Query) -> list[int]:
        """The ids of the records that have every term, the best match first."""
