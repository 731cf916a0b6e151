"""Reading branches, trees and files' contents."""

import base64
from itertools import count
from typing import NamedTuple
from urllib.parse import quote

from integrations.sdk import IntegrationError

from .api import Api
from .errors import is_missing
from .replies import Blob, Branch, Entry, Tree


class Entries(NamedTuple):
    by_path: dict[str, Entry]
    is_whole: bool


def find_tree(api: Api, branch: str, folder: str) -> str | None:
    """The hash that names the folder's present content, or None in an empty repository."""
    try:
        commit = api.read(Branch, f"/branches/{_segment(branch)}").commit
    except IntegrationError as error:
        if not is_missing(error):
            raise
        if not api.send("GET", f"{api.url}/branches").json():
            return None
        raise IntegrationError(
            "config", f"{api.name} has no branch {branch!r}. Check the connection's branch."
        ) from error
    sha = commit.sha or commit.id
    for name in filter(None, folder.split("/")):
        entry = entries(api, sha).by_path.get(name)
        if entry is None or entry.type != "tree":
            raise IntegrationError(
                "config", f"The branch {branch!r} has no folder {folder!r}. Check its spelling."
            )
        sha = entry.sha
    return sha


def entries(api: Api, sha: str, **query: str) -> Entries:
    path, found = f"/git/trees/{_segment(sha)}", dict[str, Entry]()
    reply = api.read(Tree, path, **query)
    for page in count(2):
        before = len(found)
        found |= {entry.path: entry for entry in reply.tree or []}
        # Not by `truncated`, which older versions of Gitea set on the last page too.
        if len(found) == before or len(found) >= (reply.total_count or 0):
            break
        reply = api.read(Tree, path, **query, page=page)
    total = reply.total_count
    return Entries(found, not reply.truncated if total is None else len(found) >= total)


def content(api: Api, file: Entry) -> bytes | None:
    """None if the server holds it back, as Gitea does above a size that its owner sets."""
    blob = api.read(Blob, f"/git/blobs/{_segment(file.sha)}")
    return base64.b64decode(blob.content) if blob.content or not blob.size else None


def _segment(text: str) -> str:
    return quote(text, safe="")
