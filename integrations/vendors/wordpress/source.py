"""Syncing a site: every run lists all ids, and reads the posts that have changed."""

from collections.abc import Iterator

import httpx

from integrations.sdk import (
    DocumentSource,
    Incomplete,
    IntegrationError,
    Record,
    Skipped,
    SyncItem,
    Unchanged,
    skip_or_raise,
)

from .api import Page
from .base import WordPressIntegration
from .posts import Post

# Times of change are whole seconds, so another edit could follow a fresh one unnoticed.
SETTLING_SECONDS = 60


class WordPressSource(WordPressIntegration, DocumentSource):
    """Sync a site's published posts and pages as readable text."""

    TYPE = "wordpress_source"
    SETUP_STEPS = (
        "A public site needs only the address of its home page: enter it, and go to the last step.",
        "In WordPress, open Users, Profile.",
        "Under Application Passwords, enter a name and add one. WordPress offers this only on a "
        "site with HTTPS.",
        "Enter the address of the home page, the account's user name and the generated password.",
        "Press Preview to see the first posts, and then Save.",
    )

    def fetch(self) -> Iterator[SyncItem]:
        self.api.account()
        for post_type in self.settings.post_types:
            yield from self._list(post_type)

    def _list(self, post_type: str) -> Iterator[SyncItem]:
        last = 0
        for page in self.api.pages(post_type, _fields="id,link,modified_gmt"):
            new = [post for post in page.posts if post.id > last]
            if not new and (last or page.total):
                yield Incomplete(f"A page of {post_type} was empty or came twice.")
                return
            if last and len(new) == len(page.posts):  # Pages overlap unless they have shifted.
                yield Incomplete(f"The {post_type} shifted while they were being listed.")
            versions = {str(post.id): _version(post, page) for post in new}
            known = self.known_versions(list(versions))
            for id, version in list(versions.items()):
                if version and known.get(id) == version:
                    del versions[id]
                    yield Unchanged(id)
            if versions:
                yield from self._read(post_type, versions)
            last = max((post.id for post in new), default=0)

    def _read(self, post_type: str, versions: dict[str, str | None]) -> Iterator[SyncItem]:
        try:
            posts = self.api.posts(
                post_type,
                include=",".join(versions),
                per_page=len(versions),
                _fields="id,link,modified_gmt,title,content",
            )
        except (IntegrationError, httpx.HTTPError) as error:
            skipped = skip_or_raise(next(iter(versions)), error)
            if len(versions) == 1:
                yield skipped
                return
            # One post that cannot be rendered fails the whole request.
            for id, version in versions.items():
                yield from self._read(post_type, {id: version})
            return
        found = {str(post.id): post for post in posts}
        for id, version in versions.items():
            if post := found.get(id):
                data = {"post_type": post_type}
                try:
                    text = post.text
                except IntegrationError as error:
                    yield Skipped(id, error.message)
                    continue
                yield Record(id, post.plain_title, text, post.link, post.updated_at, data, version)
            else:
                yield Skipped(id, "It was listed, but was gone when it was read.")


def _version(post: Post, page: Page) -> str | None:
    if not post.updated_at or not page.sent_at:
        return None
    has_settled = (page.sent_at - post.updated_at).total_seconds() > SETTLING_SECONDS
    return f"{post.updated_at.isoformat()} {post.link}" if has_settled else None
