"""Which of this machine's files an integration may read."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .errors import IntegrationError
from .files import MAX_FILE_BYTES

# Stands for the bundled manual, whose real path differs between hosts and versions.
MANUAL = "tidegate:manual"

# Passing through a folder needs less permission than listing it, where the system can say so.
_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


class FileRoots:
    """Allows nothing until the host has configured it."""

    _roots: tuple[Path, ...] = ()
    _manual: Path | None = None
    _data_folders: tuple[Path, ...] = ()

    def configure(self, roots: Iterable[Path], manual: Path, *data_folders: Path) -> None:
        """The data folders hold keys and secrets, and are closed even where a root covers them."""
        self._roots, self._manual, self._data_folders = (*roots, manual), manual, data_folders

    def resolve(self, path: str | Path) -> Path:
        """The path with its links followed. Raises `IntegrationError` if it may not be read."""
        given = self._manual if path == MANUAL and self._manual else Path(path)
        if not given.is_absolute():
            raise IntegrationError("config", "Give the full path, starting with a slash.")
        real = Path(os.path.realpath(given))
        if not any(real.is_relative_to(os.path.realpath(root)) for root in self._roots):
            raise IntegrationError(
                "config",
                "This path leads outside the folders that may be read. "
                "Whoever runs the server can add a folder to TIDEGATE_FILE_ROOTS.",
            )
        if any(map(self.is_data_folder, (real, *real.parents))):
            raise IntegrationError(
                "config", "Tidegate's own data folder is never read, nor its secrets folder."
            )
        return real

    def is_data_folder(self, path: Path) -> bool:
        # By identity: a mount, or a disk that ignores case, gives a folder several names.
        for folder in self._data_folders:
            with suppress(OSError):
                if path.samefile(folder):
                    return True
        return False

    def read(self, path: Path) -> bytes:
        """A regular file's bytes, up to one past the size limit."""
        with open(self.resolve(path), "rb", opener=open_without_links) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise IntegrationError("body", "This is not a regular file.")
            return file.read(MAX_FILE_BYTES + 1)


def open_without_links(path: str, flags: int) -> int:
    """Step by step, so that a link put in place since the path was checked is not followed."""
    top, *folders, name = Path(path).parts
    parent = os.open(top, _PASS_THROUGH)
    try:
        for folder in folders:
            parent, above = os.open(folder, _PASS_THROUGH, dir_fd=parent), parent
            os.close(above)
        # Opening a pipe would otherwise wait for a writer.
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
    finally:
        os.close(parent)


file_roots = FileRoots()
