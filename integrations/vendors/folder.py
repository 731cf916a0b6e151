"""Files in a folder of the machine that runs the sync."""

import os
import stat
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from integrations.sdk import (
    MANUAL,
    DocumentSource,
    FilePatterns,
    Incomplete,
    IntegrationError,
    ListedFile,
    RequiredFieldsModel,
    Skipped,
    SyncItem,
    file_records,
    file_roots,
    is_wanted,
    short_id,
    skip_or_raise,
)

# Hidden files, and those that Word keeps beside an open document.
_IGNORED = (".", "~$")


class FolderSettings(RequiredFieldsModel):
    path: str = Field(
        title="Folder",
        max_length=4096,
        description="A full path on the server, inside one of its TIDEGATE_FILE_ROOTS. "
        f"{MANUAL} is Tidegate's own manual.",
    )
    patterns: FilePatterns = []

    @field_validator("path")
    @classmethod
    def _may_be_read(cls, path: str) -> str:
        try:
            file_roots.resolve(path)
        except IntegrationError as error:
            raise ValueError(error.message) from None
        return path


class FolderSource(DocumentSource):
    """Sync the documents in a folder on the server, and in the folders below it."""

    TYPE = "folder"
    NAME = "Folder"
    CONFIGURATION_ARGS: Any = FolderSettings
    SETUP_STEPS = (
        "Have Tidegate started with the folders that it may read, such as "
        "`TIDEGATE_FILE_ROOTS=/srv/handbook`. By default there are none. Every worker needs the "
        "same variable and mounts.",
        "Enter a full path inside one of them. To try it without, enter `tidegate:manual`, which "
        "is Tidegate's manual.",
        "Press Preview to see the first files, and then Save.",
    )

    def __init__(self) -> None:
        self.settings: FolderSettings = self.CONFIGURATION_ARGS

    def instance_name(self) -> str:
        path = self.settings.path
        return "Tidegate manual" if path == MANUAL else Path(path).name or path

    def verify(self) -> str:
        return f"The folder can be read, and has {len(self._top())} item(s) at its top level."

    def fetch(self) -> Iterator[SyncItem]:
        return file_records(self, self._walk())

    def _top(self) -> list[os.DirEntry[str]]:
        try:
            return _entries(self.settings.path)
        except OSError as error:
            raise IntegrationError(
                "not_found" if isinstance(error, FileNotFoundError) else "config",
                f"The folder could not be opened: {error.strerror}. "
                "Check the path, that its disk is mounted, and that Tidegate's user may read it.",
            ) from None

    def _walk(self) -> Iterator[ListedFile | Skipped | Incomplete]:
        waiting = [(entry.name, entry) for entry in self._top()]
        while waiting:
            name, entry = waiting.pop()
            is_folder = entry.is_dir(follow_symlinks=False)
            if not is_wanted(name, self.settings.patterns, folder=is_folder):
                continue
            if not is_folder:
                yield _listed(name, entry)
            elif not file_roots.is_data_folder(Path(entry)):
                try:
                    waiting += [(f"{name}/{each.name}", each) for each in _entries(entry.path)]
                except (OSError, IntegrationError) as error:
                    reason = error.strerror if isinstance(error, OSError) else error
                    yield Incomplete(f"The folder {name} could not be listed: {reason}")


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(file_roots.resolve(folder)) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(_IGNORED)]
    # Backwards, because they are taken from the end.
    return sorted(visible, key=lambda entry: entry.name, reverse=True)


def _listed(name: str, entry: os.DirEntry[str]) -> ListedFile | Skipped:
    path = Path(entry)
    try:
        found = entry.stat(follow_symlinks=False)
        if stat.S_ISLNK(found.st_mode):  # Only a link can lead out of a folder that was checked.
            found = file_roots.resolve(path).stat()
        if not stat.S_ISREG(found.st_mode):
            raise IntegrationError("body", "This is not a regular file.")
        modified = datetime.fromtimestamp(found.st_mtime, UTC)
    except (OSError, IntegrationError, ValueError) as error:
        return skip_or_raise(short_id(name), error)
    # Copying tools put the modification time back, but cannot do that to the change time.
    version = f"{found.st_mtime_ns}-{found.st_ctime_ns}-{found.st_size}"
    return ListedFile(name, found.st_size, version, partial(file_roots.read, path), modified)
