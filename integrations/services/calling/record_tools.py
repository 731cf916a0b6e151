"""The tools that read records and findings: Tidegate's own integration, behind the same gate."""

import asyncio
from functools import cache
from typing import Annotated, Any, Literal

from django.db.models.functions import Length, Substr
from pydantic import Field

from ...models import Connection
from ...registry import Entry, registry
from ...sdk import BaseIntegration, IntegrationError, RequiredFieldsModel, Severity, tool
from ...sdk.addresses import Reach
from ...sdk.introspection import ToolSpec, tools_of
from ...sdk.scrubbing import Scrubber
from .. import loop
from ..access import Access
from ..connecting.configured import Configured
from ..connecting.live import Live
from ..plain import json_text
from ..search import finder
from ..sync import findings, records
from .results import MAX_RESULT_CHARACTERS, shape

PAGE_CHARACTERS = 40_000
MAX_DATA_CHARACTERS = 10_000
MAX_LABEL_CHARACTERS = 2000

Id = Annotated[int, Field(ge=1, le=2**63 - 1)]

# A search can take seconds, and every other call needs the database threads too.
_search_slots = asyncio.Semaphore(2)


def _found_line(found: dict[str, Any]) -> str:
    hits = found["results"]
    best = f" The best is {hits[0]['title']!r} (record {hits[0]['id']})." if hits else ""
    lag = " The index is still catching up." if found["catching_up"] else ""
    return f"The search gave {len(hits)} record(s).{best}{lag}"


def _read_line(page: dict[str, Any]) -> str:
    span = f"{page['offset']} to {page['offset'] + len(page['text'])} of {page['length']}"
    return f"Read characters {span} of record {page['id']}, {page['title']!r}."


def _findings_line(found: dict[str, Any]) -> str:
    worst = "".join(f" The most urgent: {each['summary']}." for each in found["findings"][:1])
    stale = " Some monitors are out of date." if found["out_of_date"] else ""
    return f"Found {found['total']} finding(s).{worst}{stale}"


class SyncedRecords(BaseIntegration):
    TYPE = "tidegate"
    NAME = "Tidegate"

    def __init__(self, access: Access) -> None:
        self._access = access

    @tool(writes=False, evidence=_found_line)
    async def search_records(
        self,
        query: str,
        connection: Id | None = None,
        limit: Annotated[int, Field(ge=1, le=50)] = 10,
        offset: Annotated[int, Field(ge=0, le=finder.MAX_OFFSET)] = 0,
    ) -> dict[str, Any]:
        """Search the documents and other records that are synced from your sources.

        Returns the best matches first, each with its id, title, address and a snippet. Read one
        with `get_record`. While `catching_up` is true, the newest records may be missing.

        Args:
            query: A few words, which a record must all contain. Whole words match, in any case
                and with or without accents. There are no operators.
            connection: Search only the connection with this id.
            limit: The most matches to return.
            offset: The `next_offset` of the previous page.
        """
        async with _search_slots:
            return await loop.in_database(self._search, query, connection, limit, offset)

    @tool(writes=False, evidence=_read_line)
    async def get_record(
        self, id: Id, offset: Annotated[int, Field(ge=0, le=2**30)] = 0
    ) -> dict[str, Any]:
        """Read a synced record. Returns its title, address, data and text.

        A long text comes in pages: call again with `next_offset` until that is null.

        Args:
            id: The record's id, as `search_records` gives it.
            offset: The character to start at: a `next_offset`, or a match's `snippet_offset`.
        """
        return await loop.in_database(self._read, id, offset)

    @tool(
        writes=False,
        use_cases=[
            "What is wrong with the infrastructure now?",
            "Has this problem occurred before?",
        ],
        evidence=_findings_line,
    )
    async def search_findings(
        self,
        query: Annotated[str, Field(max_length=500)] = "",
        connection: Id | None = None,
        status: Literal["unresolved", "open", "acknowledged", "resolved", "all"] = "unresolved",
        severity: Severity | None = None,
        limit: Annotated[int, Field(ge=1, le=50)] = 20,
    ) -> dict[str, Any]:
        """Search the problems that monitors saw. Returns the most urgent first, with evidence.

        The monitors in `out_of_date` could not look at everything, so they may have missed some.

        Args:
            query: Words that must all be in the summary, kind, target or cause. Empty lists any.
            connection: Search only the connection with this id.
            status: Unresolved is open or acknowledged.
            severity: Only findings of this severity.
            limit: The most findings to return.
        """
        wanted = {"query": query, "connection": connection, "status": status, "severity": severity}
        return await loop.in_database(lambda: findings.digest(self._access, limit, **wanted))

    def _search(
        self, query: str, connection: int | None, limit: int, offset: int
    ) -> dict[str, Any]:
        access = records.narrowed(self._access, ("search_records",))
        found = finder.search(access, query, connection=connection, limit=limit, offset=offset)
        results = [
            {
                "id": hit.record.pk,
                "title": hit.title,
                "url": hit.record.url[:MAX_LABEL_CHARACTERS],
                "connection": hit.record.connection_id,
                "connection_name": hit.connection_name,
                "snippet": str(hit.snippet),
                "snippet_offset": hit.snippet.offset,
            }
            for hit in found.hits
        ]
        # Cut here rather than by the gate, so that the next page starts where this one ends.
        results, was_cut = shape(results, Scrubber([]), MAX_RESULT_CHARACTERS - 100)
        next_offset = offset + len(results) if was_cut else offset + limit
        return {
            "results": results,
            "next_offset": next_offset if was_cut or found.has_more else None,
            "catching_up": found.is_catching_up,
        }

    def _read(self, id: int, offset: int) -> dict[str, Any]:
        readable = records.listed(records.narrowed(self._access, ("get_record",))).defer("text")
        # The database cuts the page, because a text can be huge.
        cut = {"length": Length("text"), "part": Substr("text", offset + 1, PAGE_CHARACTERS)}
        if (record := readable.filter(pk=id).annotate(**cut).first()) is None:
            message = "You have no record with that id. Use search_records to find one."
            raise IntegrationError("not_found", message)
        length, part = vars(record)["length"], vars(record)["part"]
        if offset > length:
            message = f"The text has only {length} characters. Give a smaller offset."
            raise IntegrationError("invalid_arguments", message)
        page = {
            "id": record.pk,
            "connection": record.connection_id,
            "external_id": record.external_id,
            "title": str(record)[:MAX_LABEL_CHARACTERS],
            "url": record.url[:MAX_LABEL_CHARACTERS],
            "updated_at": record.updated_at,
            "length": length,
            "offset": offset,
        }
        if not offset:
            data, was_cut = shape([record.data], Scrubber([]), MAX_DATA_CHARACTERS)
            page |= {"data": data[0], "data_truncated": was_cut}
        # The cap counts JSON, in which one character can take six.
        room = MAX_RESULT_CHARACTERS - len(json_text(page)) - 100
        [text], _ = shape([part], Scrubber([]), room)
        end = offset + len(text)
        return page | {"text": text, "next_offset": end if end < length else None}


SPECS = tools_of(SyncedRecords)


class OwnLive(Live):
    """What the gate needs to run these tools for one caller. There is nothing to decrypt."""

    def __init__(self, access: Access) -> None:
        self.settings, self._access = _no_settings(), access

    async def ready(self) -> BaseIntegration:
        return SyncedRecords(self._access)


def own_connection() -> Connection:
    """Never saved, so that lists and the audit log show its name and no id."""
    return Connection(name=SyncedRecords.NAME)


def names_for(access: Access) -> list[str]:
    """The tools that the caller may use on at least one connection that syncs."""
    entries = registry().integrations.values()
    return [
        name
        for name, spec in SPECS.items()
        if records.narrowed(access, (name,))
        .connections()
        .filter(integration__in=[each.id for each in entries if spec in specs_for(each)])
        .exists()
    ]


def specs_for(entry: Entry | None) -> list[ToolSpec]:
    """Those that have something to read from a connection of this integration."""
    if entry is None or not entry.syncs:
        return []
    return [s for s in SPECS.values() if s.name != findings.TOOL or findings.is_monitor(entry)]


@cache
def _no_settings() -> Configured:
    entry = Entry(SyncedRecords, {SyncedRecords.TYPE: SyncedRecords}, SPECS, (), {}, None)
    return Configured(entry, RequiredFieldsModel(), Reach.PUBLIC, "")
