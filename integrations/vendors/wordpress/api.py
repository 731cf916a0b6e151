"""Requests to the REST API."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import httpx
from pydantic import TypeAdapter, ValidationError

from integrations.sdk import IntegrationError, basic_auth, server_time

from .posts import Account, Post, Site
from .settings import WordPressSettings

PAGE_SIZE = 100


class Page(NamedTuple):
    posts: list[Post]
    total: int
    sent_at: datetime | None


class Api:
    def __init__(self, http: httpx.Client, settings: WordPressSettings) -> None:
        self._http = http
        home = re.split(r"[?#]|/(?:wp-admin|wp-json|wp-login\.php)\b", str(settings.url))[0]
        self._url = f"{home.rstrip('/')}/"
        self._auth = basic_auth(settings.username, settings.password)
        self._has_account = bool(settings.username)

    def site(self) -> Site:
        return _parsed(Site, self._send("GET", "/", {"_fields": "name,namespaces"}))

    def account(self) -> Account | None:
        """Call this first: elsewhere, WordPress treats a wrong password as no password."""
        if not self._has_account:
            return None
        try:
            return _parsed(Account, self._send("GET", "/wp/v2/users/me", {"context": "edit"}))
        except httpx.HTTPStatusError as error:
            if error.response.status_code != 401:
                raise
            raise IntegrationError(
                "auth",
                "WordPress did not accept the user name and application password. Check both, "
                "that the site uses HTTPS, and that its web server passes on Authorization.",
            ) from None

    def posts(self, post_type: str, **query: Any) -> list[Post]:
        return _parsed(list[Post], self._send("GET", f"/wp/v2/{post_type}", query))

    def post(self, method: str, route: str, body: dict[str, str] | None = None) -> Post:
        """One post, with its markup."""
        return _parsed(Post, self._send(method, f"/wp/v2/{route}", {"context": "edit"}, body))

    def pages(self, post_type: str, **query: Any) -> Iterator[Page]:
        """Published posts by id. Each page starts with the last post of the one before it."""
        offset, query = 0, query | {"orderby": "id", "order": "asc", "per_page": PAGE_SIZE}
        while True:
            response = self._send("GET", f"/wp/v2/{post_type}", query | {"offset": offset})
            posts, total = _parsed(list[Post], response), response.headers.get("x-wp-total", "")
            if not total.isdecimal():
                raise IntegrationError(
                    "body", "The reply has no X-WP-Total header. Check that no proxy removes it."
                )
            yield Page(posts, int(total), server_time(response))
            if offset + PAGE_SIZE >= int(total):
                return
            offset += PAGE_SIZE - 1

    def _send(
        self, method: str, route: str, query: dict[str, Any], body: Any = None
    ) -> httpx.Response:
        # Unlike /wp-json, rest_route works whatever the site's permalink setting.
        response = self._http.request(
            method,
            self._url,
            params=query | {"rest_route": route},
            json=body,
            auth=self._auth,
            # A redirect would turn a write into a read, or drop the password.
            follow_redirects=False,
        )
        if not response.is_success:
            target = response.headers.get("location", "elsewhere").partition("?")[0]
            raise IntegrationError(
                "config",
                f"The site redirects to {target}. If it has moved, save its new address. "
                "If that is a sign-in page, let the REST API through.",
            )
        return response


def _parsed[Shape](shape: type[Shape], response: httpx.Response) -> Shape:
    try:
        # Plug-ins that were saved with a byte-order mark put one before every reply.
        return TypeAdapter(shape).validate_json(response.text.lstrip("\ufeff"))
    except ValidationError:
        raise IntegrationError(
            "body",
            "The reply is not from WordPress's REST API. Check the address, and that no "
            "sign-in page or plug-in stands in front of the API.",
        ) from None
