"""Searching, reading and publishing a site's posts. Drafts and private posts are left alone."""

import hashlib
import html
import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, Literal

import httpx

from integrations.sdk import (
    Document,
    DocumentPublisher,
    DocumentSummary,
    IntegrationError,
    Undoable,
    html_to_line,
    undoes,
)

from .base import WordPressIntegration
from .posts import Account, Post


class WordPressPublisher(WordPressIntegration, DocumentPublisher):
    """Let agents search, read and publish a site's posts. Their changes can be undone."""

    TYPE = "wordpress_publisher"
    SETUP_STEPS = (
        "In WordPress, sign in as the account that should publish, and open Users, Profile. An "
        "editor can replace any post or page; an author, only their own posts.",
        "Under Application Passwords, enter a name and add one. WordPress offers this only on a "
        "site with HTTPS.",
        "Enter the address of the home page, the account's user name and the generated password.",
        "Press Test connection, which says whether the account may publish, and then Save.",
    )

    def search(self, query: str, limit: int = 10) -> list[DocumentSummary]:
        self.api.account()
        found = [
            self.api.posts(post_type, search=query, orderby="relevance", per_page=limit)
            for post_type in self.settings.post_types
        ]
        # Each type is ranked by itself, so their best matches take turns.
        posts = [post for rank in zip_longest(*found) for post in rank if post]
        return [
            DocumentSummary(**_identity(post), snippet=html_to_line(post.excerpt.rendered))
            for post in posts[:limit]
        ]

    def get(self, id: str, format: Literal["readable", "source"] = "readable") -> Document:
        if format == "source":
            self._require_account()
        else:
            self.api.account()
        for post_type in self.settings.post_types if re.fullmatch("[1-9][0-9]*", id) else ():
            for post in self.api.posts(post_type, include=id):
                if format == "readable":
                    return Document(**_identity(post), text=post.text)
                markup = self.api.post("GET", f"{post_type}/{post.id}").content.raw
                return Document(**_identity(post), text=markup)
        raise IntegrationError(
            "not_found", f"This connection has no post with the id {id!r}. Use search to find it."
        )

    def publish(self, title: str, text: str, summary: str = "") -> Undoable[DocumentSummary]:
        self._require_account()
        if not (title := " ".join(title.split())):
            raise IntegrationError("invalid_arguments", "The title is blank.")
        if route := self._route_of(title):
            before = self.api.post("GET", route).content.raw
            post = self.api.post("POST", route, {"content": text})
        else:
            post_type, before = self.settings.post_types[0], None
            # A title is HTML to WordPress.
            fields = {"title": html.escape(title, quote=False), "content": text}
            post = self.api.post("POST", post_type, fields | {"status": "publish"})
            route = f"{post_type}/{post.id}"
        token = {"route": route, "before": before, "after": _state(post)}
        return Undoable(DocumentSummary(**_identity(post)), token)

    @undoes("publish")
    def unpublish(self, token: dict[str, Any]) -> None:
        self._require_account()
        if _state(self.api.post("GET", token["route"])) != token["after"]:
            raise IntegrationError(
                "http",
                "The post has been edited or removed since, so nothing was undone. "
                "Use its revisions in WordPress.",
            )
        if token["before"] is None:
            self.api.post("DELETE", token["route"])
        else:
            self.api.post("POST", token["route"], {"content": token["before"]})

    def _abilities(self, account: Account | None) -> str:
        right = "publish_pages" if self.settings.post_types[0] == "pages" else "publish_posts"
        if account and account.capabilities.get(right):
            return "; may publish"
        return "; may not publish: use an account that is an author or editor"

    def _require_account(self) -> None:
        if not self.api.account():
            raise IntegrationError(
                "auth", "This needs a user name and application password on the connection."
            )

    def _route_of(self, title: str) -> str | None:
        """The published post with this title, among those that the account may edit."""
        # Search gives punctuation meanings, so it gets the longest stretch that has none.
        words = max(re.findall(r"\w+(?: \w+)*", title), key=len, default="")
        routes = {
            f"{post_type}/{post.id}"
            for post_type in self.settings.post_types
            for post in self._editable(post_type, words)
            if title in (" ".join(html.unescape(post.title.raw).split()), post.plain_title)
        }
        if len(routes) > 1:
            raise IntegrationError(
                "invalid_arguments",
                f"Several posts have this title ({', '.join(sorted(routes))}), so none was "
                "replaced. Choose another title, or rename one in WordPress.",
            )
        return routes.pop() if routes else None

    def _editable(self, post_type: str, words: str) -> Iterator[Post]:
        try:
            for page in self.api.pages(post_type, search=words, context="edit", _fields="id,title"):
                yield from page.posts
        except httpx.HTTPStatusError as error:
            # An author, for one, may edit no pages at all.
            if "rest_forbidden_context" not in error.response.text:
                raise


def _identity(post: Post) -> dict[str, Any]:
    title, url = post.plain_title, post.link
    return {"id": str(post.id), "title": title, "url": url, "updated_at": post.updated_at}


def _state(post: Post) -> str:
    """The time of change is not enough, because it counts whole seconds."""
    parts = [str(post.updated_at), post.status, post.title.raw, post.content.raw, post.excerpt.raw]
    return hashlib.sha256(repr(parts).encode()).hexdigest()
