"""Keys that are generated once and kept in a file that only the owner can read."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def read_or_generate(path: Path) -> str:
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(48) + "\n")
            draft.flush()
            os.fsync(draft.fileno())
            # A link appears whole or not at all, so processes that start together agree.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
