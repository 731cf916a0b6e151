"""Syncing files: the difference between the tree that was synced and the present one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import quote
from zlib import crc32

from pydantic import BaseModel

from integrations.sdk import (
    Deleted,
    FileToText,
    Incomplete,
    IntegrationError,
    Record,
    Skipped,
    SyncItem,
    Unchanged,
    check_file_size,
    is_readable,
    reading_files,
    short_id,
)

from . import git
from .api import Api
from .errors import READ_ERRORS, StartOver, is_unknown_object, reason_to_skip
from .replies import Entry

_BATCH = 500
_LFS_POINTER = b"version https://git-lfs."
_TRUNCATED = "The server lists only part of so large a tree. Choose a folder in the settings."


class FileProgress(BaseModel):
    synced: str | None = None  # The tree that the records match.
    # While the records are being brought to another tree: which, and the last path done.
    target: str | None = None
    reached: str = ""
    has_gap: bool = False  # A tree was listed only in part, so deletions may have been missed.
    retry: set[str] = set()  # Failed downloads, which no later tree may show as changed.


@dataclass
class FileSync:
    api: Api
    progress: FileProgress
    folder: str
    pages_url: str
    known_versions: Callable[[list[str]], Mapping[str, str]]

    def changes(self, tree: str) -> Iterator[SyncItem]:
        progress = self.progress
        if progress.target and progress.target != tree:
            # Some records already match that tree, so no other can be compared until all do.
            yield from self._move_to(progress.target, self._former_files(progress.target))
        if progress.synced != tree or progress.target or progress.retry or progress.has_gap:
            yield from self._move_to(tree, self._files(tree))

    def _move_to(self, tree: str, new: git.Entries) -> Iterator[SyncItem]:
        progress = self.progress
        old = new if progress.synced == tree else self._former_files(progress.synced)
        if not new.is_whole:
            progress.has_gap = True
            yield Incomplete(_TRUNCATED)
        elif progress.has_gap or not old.is_whole:
            raise StartOver
        progress.target = tree
        changed = {path for path, _ in _hashes(old) ^ _hashes(new) if path > progress.reached}
        with reading_files() as to_text:
            for path, stored in self._with_versions(sorted(changed | progress.retry)):
                if path in new.by_path:
                    yield self._read(new.by_path[path], stored, to_text)
                else:
                    progress.retry.discard(path)
                    if new.is_whole:
                        yield Deleted(self._id(path))
                progress.reached = max(progress.reached, path)
        progress.synced, progress.target, progress.reached = tree, None, ""

    def _files(self, tree: str) -> git.Entries:
        listed, is_whole = git.entries(self.api, tree, recursive="true")
        wanted = {path: each for path, each in listed.items() if each.is_file and is_readable(path)}
        return git.Entries(wanted, is_whole)

    def _former_files(self, tree: str | None) -> git.Entries:
        try:
            return self._files(tree) if tree else git.Entries({}, is_whole=True)
        except READ_ERRORS as error:
            if is_unknown_object(error):
                raise StartOver from error  # History was rewritten, and the tree is gone.
            raise

    def _with_versions(self, paths: list[str]) -> Iterator[tuple[str, str | None]]:
        for start in range(0, len(paths), _BATCH):
            batch = paths[start : start + _BATCH]
            stored = self.known_versions([self._id(path) for path in batch])
            yield from ((path, stored.get(self._id(path))) for path in batch)

    def _read(
        self, file: Entry, stored_version: str | None, to_text: FileToText
    ) -> Record | Unchanged | Skipped:
        id, path = self._id(file.path), self._whole_path(file.path)
        url = f"{self.pages_url}/{quote(path)}"
        # The address changes with the branch, even where the content does not.
        version = f"{file.sha}-{crc32(url.encode()):08x}"
        if version == stored_version:
            self.progress.retry.discard(file.path)
            return Unchanged(id)
        try:
            check_file_size(file.size)
        except IntegrationError as error:
            return self._unreadable(file, error.message)
        try:
            data = git.content(self.api, file)
        except READ_ERRORS as error:
            reason = reason_to_skip(error)
            self.progress.retry.add(file.path)
            return Skipped(id, reason)
        if data is None:
            return self._unreadable(file, "The file is larger than the server's API hands out.")
        if data.startswith(_LFS_POINTER):
            return self._unreadable(file, "The file is kept in Git LFS, which is not read.")
        try:
            text = to_text(path, data)
        except IntegrationError as error:
            return self._unreadable(file, error.message)
        self.progress.retry.discard(file.path)
        return Record(id, path, text, url, version=version)

    def _unreadable(self, file: Entry, reason: str) -> Skipped:
        """The same bytes would fail the same way, so only a change or a full run tries again."""
        self.progress.retry.discard(file.path)
        return Skipped(self._id(file.path), reason)

    def _whole_path(self, path: str) -> str:
        return f"{self.folder}/{path}" if self.folder else path

    def _id(self, path: str) -> str:
        return short_id(f"file:{self._whole_path(path)}")


def _hashes(files: git.Entries) -> set[tuple[str, str]]:
    return {(path, file.sha) for path, file in files.by_path.items()}
