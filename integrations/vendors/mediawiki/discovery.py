"""Finding api.php from whichever of a wiki's addresses someone pasted."""

import re
from collections.abc import Iterator

import httpx

from integrations.sdk import IntegrationError

_SCRIPT = re.compile(r"/(?:api|index|rest)\.php(?:/|$)")
# Every page names the API in its head, also a missing page and a private wiki's login page.
_API_LINK = re.compile(
    r'rel="EditURI"[^<>]{0,100}href="(?:(?:https?:)?//[^/"]+)?(/[^"?#\s]*)\?action=rsd'
)
_PROBE = {"action": "query", "meta": "siteinfo", "format": "json"}


def find_api(http: httpx.Client, address: str) -> httpx.URL:
    pasted = httpx.URL(address)
    obstacle = None
    tried = set()
    for path in _likely_paths(http, pasted):
        if path in tried:
            continue
        tried.add(path)
        url = pasted.copy_with(path=path, query=None, fragment=None)
        try:
            response = http.get(url, params=_PROBE)
        except httpx.HTTPStatusError as error:
            if error.response.status_code not in (400, 404, 405, 410):
                obstacle = obstacle or error
            continue
        if _is_from_api(response):
            # Where redirects ended, because a POST would not survive them.
            return response.url.copy_with(query=None)
    raise obstacle or IntegrationError(
        "config",
        "No MediaWiki API was found at this address. Open Special:Version on the wiki, and use "
        'the address of api.php that it lists under "Entry point URLs".',
    )


def _likely_paths(http: httpx.Client, pasted: httpx.URL) -> Iterator[str]:
    folder = _SCRIPT.split(pasted.raw_path.decode().partition("?")[0])[0].rstrip("/")
    yield f"{folder}/api.php"
    try:
        page = http.get(pasted)
    except httpx.HTTPStatusError as error:
        page = error.response
    # Only the path: behind a proxy, a wiki may not know the host that it is reached by.
    if link := _API_LINK.search(page.text):
        yield link[1]
    yield from (f"{folder}/w/api.php", "/w/api.php", "/api.php")


def _is_from_api(response: httpx.Response) -> bool:
    if "mediawiki-api-error" in response.headers:
        return True
    try:
        return "generator" in response.json()["query"]["general"]
    except ValueError, LookupError, TypeError:
        return False
