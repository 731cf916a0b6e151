"""Asking for one page, and reading what the reply says about the others."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx
from pydantic_core import from_json

from integrations.sdk import IntegrationError, basic_auth, is_same_origin

from .paths import names_in, reader, steps_of
from .settings import JsonApiSettings

# Of a page: its address, its cursor or its number. None is the address as it was typed.
Position = str | int | None

_ABSENT = object()


@dataclass(frozen=True)
class Page:
    position: Position
    items: list[Any] | None  # None if the server sent null
    ids: list[str | None]
    next: Position = None
    total: int | None = None
    has_more: bool | None = None


class Api:
    def __init__(self, http: httpx.Client, settings: JsonApiSettings) -> None:
        self._http = http
        self._settings = settings
        self._url = httpx.URL(str(settings.url))
        self._headers = httpx.Headers({"Accept": "application/json"})
        self._headers.update(settings.all_headers)
        is_basic = settings.auth == "basic"
        self._auth = basic_auth(settings.username, settings.password) if is_basic else httpx.Auth()
        self._items, self._id = reader(settings.items_path, _ABSENT), reader(settings.id_path)

    def get(self, position: Position) -> Page:
        settings = self._settings
        response = self._http.get(
            self._address_of(position), headers=self._headers, auth=self._auth
        )
        body = _parsed(response)
        items = None if body is None else self._items(body)
        if not items:
            self._require_no_error(body)
        if items is None:
            return Page(position, None, [])
        if not isinstance(items, list):
            raise self._no_list(body, items)

        def at(path: str) -> Any:
            if path.lower().startswith("header:"):
                return response.headers.get(path.partition(":")[2].strip())
            return reader(path)(body) if path else None

        return Page(
            position,
            items,
            [_as_id(self._id(item)) for item in items],
            self._next(position, len(items), response, at(settings.next_path)),
            _total(at(settings.total_path)) if settings.total_path else None,
            _has_more(at(settings.has_more_path)) if settings.has_more_path else None,
        )

    def _address_of(self, position: Position) -> httpx.URL:
        settings, url = self._settings, self._url
        if position is not None and settings.paging in ("next_link", "link_header"):
            url = httpx.URL(str(position))
            has_credentials = settings.auth != "none" or settings.headers
            if has_credentials and not is_same_origin(str(self._url), str(url)):
                raise IntegrationError(
                    "config",
                    f"The next page is at {url.scheme}://{url.netloc.decode()}, and credentials "
                    "go only to this connection's address. Save that address, or use other paging.",
                )
        elif position is not None:
            url = url.copy_set_param(settings.paging_parameter, position)
        if settings.auth == "query" and settings.token:
            url = url.copy_set_param(settings.key_name, settings.token.get_secret_value())
        return url

    def _next(self, position: Position, size: int, response: httpx.Response, said: Any) -> Position:
        paging = self._settings.paging
        if self._settings.is_numbered:
            return int(position or 0) + (1 if paging == "page" else size) if size else None
        if paging in ("none", "link_header"):
            links = response.links.values()
            said = next((x["url"] for x in links if "next" in x.get("rel", "").lower().split()), "")
        if said is None or said is False or said == "":
            return None
        if paging == "cursor" and type(said) in (str, int, float):
            return str(said)
        if isinstance(said, str):
            with suppress(httpx.InvalidURL, ValueError):
                if (url := response.url.join(said)).scheme in ("http", "https"):
                    return str(url)
        raise IntegrationError(
            "body", f"The reply's next link or cursor cannot be used. {names_in(said)}"
        )

    def _require_no_error(self, body: Any) -> None:
        """An empty page that reports an error is not the end of the list."""
        holder = steps_of(self._settings.items_path)[:1]
        for name in ("error", "errors"):
            if isinstance(body, dict) and body.get(name) and [name] != holder:
                raise IntegrationError(
                    "body", f'The reply has no items, and reports a failure in "{name}".'
                )

    def _no_list(self, body: Any, found: Any) -> IntegrationError:
        path = self._settings.items_path
        problem = f'has no list at "{path}"' if path else "is not a list"
        hint = names_in(body if found is _ABSENT else found)
        return IntegrationError("body", f"The reply {problem}. {hint} Check the path to the items.")


def _parsed(response: httpx.Response) -> Any:
    if response.status_code == 204:
        return None
    with suppress(ValueError):
        return from_json(response.content)
    # Slower, but these also take a byte-order mark, other encodings and lone surrogates.
    with suppress(ValueError, RecursionError):
        return json.loads(response.content)
    with suppress(ValueError, RecursionError):
        return json.loads(response.text)
    if response.text.lstrip("\ufeff \t\r\n").startswith("<"):
        raise IntegrationError(
            "body",
            "The reply is a web page, perhaps for signing in, and not JSON. "
            "Check the address and the credentials.",
        )
    raise IntegrationError("body", "The reply is not JSON, or was cut short. Check the address.")


def _as_id(value: Any) -> str | None:
    return (str(value) or None) if type(value) in (str, int, float) else None


def _total(value: Any) -> int:
    if not str(value).isdecimal():
        raise IntegrationError("body", "The reply has no number at the path to the total.")
    return int(value)


def _has_more(value: Any) -> bool:
    answer = {"true": True, "1": True, "false": False, "0": False}.get(str(value).lower())
    if answer is None:
        raise IntegrationError(
            "body", "The reply has no true or false at the path to whether more follows."
        )
    return answer
