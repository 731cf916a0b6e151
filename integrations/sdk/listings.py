"""What sources share when they turn a listing of files, or a failed item, into sync items."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import islice
from typing import Annotated

import httpx
from pydantic import Field

from .base import BaseIntegration
from .errors import IntegrationError, as_integration_error, concerns_every_item
from .files import FileToText, check_file_size, is_readable, reading_files
from .sync import Incomplete, Record, Skipped, SyncItem, Unchanged
from .text import composed

_PAGE = 500
_LONGEST_ID = 500

FilePatterns = Annotated[
    list[Annotated[str, Field(max_length=200)]],
    Field(
        max_length=50,
        title="Patterns",
        description="Sync only files that match one, such as *.md or guides/*. "
        "Start a pattern with ! to leave its files out. If blank, every readable file is synced.",
    ),
]


@dataclass(frozen=True, slots=True)
class ListedFile:
    """A file that has not been read yet. `version` must change whenever its content does."""

    path: str
    size: int
    version: str | None
    read: Callable[[], bytes]
    updated_at: datetime | str | None = None
    url: str | None = None


def is_wanted(path: str, patterns: list[str], *, folder: bool = False) -> bool:
    """Whether the file has a readable format and passes a setting of type `FilePatterns`.

    A folder is wanted unless a pattern leaves out all that it could hold.
    """
    wanted = [each for each in patterns if each and not each.startswith("!")]
    unwanted = [each[1:] for each in patterns if each.startswith("!")]
    if folder:
        return not any(_matches(path, each, folder=True) for each in unwanted)
    return (
        is_readable(path)
        and (not wanted or any(_matches(path, each) for each in wanted))
        and not any(_matches(path, each) for each in unwanted)
    )


def file_records(
    source: BaseIntegration, listing: Iterable[ListedFile | Skipped | Incomplete]
) -> Iterator[SyncItem]:
    """Read the files that have changed since they were stored. A file's id is its path."""
    remaining = iter(listing)
    with reading_files() as to_text:
        while page := list(islice(remaining, _PAGE)):
            ids = [short_id(item.path) for item in page if isinstance(item, ListedFile)]
            known = source.known_versions(ids)
            for item in page:
                if not isinstance(item, ListedFile):
                    yield item
                elif item.version and known.get(short_id(item.path)) == item.version:
                    yield Unchanged(short_id(item.path))
                else:
                    yield _read(item, to_text)


def short_id(text: str) -> str:
    """The text as a record's id, shortened with a hash if it is too long for one."""
    if len(text) <= _LONGEST_ID:
        return text
    return f"{text[:400]}#{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:32]}"


def skip_or_raise(id: str | int, error: Exception) -> Skipped:
    """Skip an item that failed, unless the failure would hit every later item too."""
    if isinstance(error, OSError):
        return Skipped(id, f"The file could not be opened: {error.strerror}.")
    if concerns_every_item(error):
        raise error
    return Skipped(id, as_integration_error(error).message)


def _matches(path: str, pattern: str, *, folder: bool = False) -> bool:
    """At any depth, and a folder's name stands for all that is in it."""
    # macOS saves an accent apart from its letter, and keyboards type the two as one.
    path, pattern = composed(path.lower()), composed(pattern.lower())
    pattern = pattern.strip("/")
    # "**/" also stands for no folder at all.
    forms = [pattern, pattern.replace("**/", "")]
    if folder:  # "drafts/*" covers as much as "drafts".
        forms = [re.sub(r"/\*+$", "", each) for each in forms]
    return any(fnmatchcase(f"/{path}/", f"*/{each}/*") for each in forms)


def _read(file: ListedFile, to_text: FileToText) -> Record | Skipped:
    try:
        check_file_size(file.size)
        text = to_text(file.path, file.read())
    except (IntegrationError, httpx.HTTPError, OSError) as error:
        return skip_or_raise(short_id(file.path), error)
    heading = re.match(r"# +(.{1,300})$", text, re.MULTILINE)
    return Record(
        short_id(file.path),
        title=heading[1] if heading else file.path.rpartition("/")[2],
        text=text,
        url=file.url,
        updated_at=file.updated_at,
        data={"path": file.path, "size": file.size},
        version=file.version,
    )
