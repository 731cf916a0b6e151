"""Which address an operation is sent to."""

import re
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

import httpx

from integrations.sdk import is_same_origin

from .arguments import PLACEHOLDER
from .document import Document, Json, Unusable, mapping, sequence

SET_BASE_URL = "Set base_url (API address) on the connection"


def server_of(document: Document, address: str, *levels: Json) -> str:
    """`address` is where the document came from. `levels` are an operation and its path."""
    if document.is_swagger:
        named = [_swagger_server(document.data, address)]
    else:
        declared = [sequence(level.get("servers")) for level in (*levels, document.data)]
        nearest = next(servers for servers in [*declared, [{"url": "/"}]] if servers)
        named = [_filled(mapping(server)) for server in nearest]
    usable = [url for name in named if (url := _absolute(name, address))]
    if not usable:
        raise Unusable(
            f"The document's server {named[0]!r} is not a whole address. {SET_BASE_URL}."
        )
    # A staging server's document often lists production first.
    return next((url for url in usable if address and is_same_origin(address, url)), usable[0])


def _swagger_server(data: Json, address: str) -> str:
    path = "/" + str(data.get("basePath") or "").lstrip("/")
    if not data.get("host"):
        return path
    own, schemes = urlsplit(address).scheme or "https", sequence(data.get("schemes"))
    scheme = own if own in schemes or not schemes else "https" if "https" in schemes else schemes[0]
    return f"{scheme}://{data['host']}{path}"


def _filled(server: Json) -> str:
    def default(found: re.Match[str]) -> str:
        variable = mapping(mapping(server.get("variables")).get(found[1]))
        return str(variable.get("default", found[0]))

    return PLACEHOLDER.sub(default, str(server.get("url") or "/"))


@lru_cache(maxsize=256)
def _absolute(name: str, address: str) -> str | None:
    try:
        url = httpx.URL(urljoin(address, name))
    except httpx.InvalidURL, ValueError:
        return None
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or "{" in name:
        return None
    return str(url.copy_with(query=None, fragment=None)).rstrip("/")
