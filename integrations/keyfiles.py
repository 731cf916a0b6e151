"""Files that only the owner can read, and that appear whole or not at all, such as keys."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


def new_key() -> str:
    return secrets.token_urlsafe(48)


def read_or_generate(path: Path) -> str:
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(new_key() + "\n")
            draft.flush()
            os.fsync(draft.fileno())
            # A link appears whole or not at all, so processes that start together agree.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except FileNotFoundError:
        return []


def write_lines(path: Path, lines: list[str]) -> None:
    with replacing(path) as file:
        file.write("".join(f"{line}\n" for line in lines).encode())
        # The service must still be able to read it after root has run a command.
        owner = (path if path.exists() else path.parent).stat()
        if os.geteuid() == 0:
            os.fchown(file.fileno(), owner.st_uid, owner.st_gid)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """What is written takes the file's place at the end, and is on the disk by then."""
    path = path.resolve()
    descriptor, draft = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
