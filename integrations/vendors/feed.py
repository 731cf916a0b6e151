"""The entries of an RSS or Atom feed."""

import calendar
import hashlib
import io
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Self
from urllib.parse import urljoin

from pydantic import Field, HttpUrl, SecretStr, model_validator

from integrations.sdk import (
    DocumentSource,
    Incomplete,
    IntegrationError,
    Record,
    RequiredFieldsModel,
    Skipped,
    SyncItem,
    html_to_line,
    html_to_text,
    short_id,
)

_ACCEPT = "application/atom+xml, application/rss+xml, application/xml;q=0.9, */*;q=0.5"


class FeedSettings(RequiredFieldsModel):
    url: HttpUrl = Field(title="Feed address", description="The feed itself, not the site's page.")
    username: str | None = Field(
        default=None, title="User name", description="Only if the feed asks for a password."
    )
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if bool(self.username) != bool(self.password):
            raise ValueError("Give both the user name and the password, or neither.")
        return self


class FeedSource(DocumentSource):
    """Collect the entries of a feed, and keep those that have scrolled off it."""

    TYPE = "feed"
    NAME = "RSS or Atom feed"
    CONFIGURATION_ARGS: Any = FeedSettings

    def __init__(self) -> None:
        self.settings: FeedSettings = self.CONFIGURATION_ARGS

    def instance_name(self) -> str:
        return f"{self.settings.url.host}{self.settings.url.path}".rstrip("/")

    def verify(self) -> str:
        feed, _ = self._read()
        title = _line(feed.feed.get("title_detail")) or "A feed with no title"
        return f"{title}, {feed.version}, {len(feed.entries)} item(s)"

    def fetch(self) -> Iterator[SyncItem]:
        feed, address = self._read()
        # Backwards, so that of two entries with one id the upper, newer one is kept.
        for id, entry in {_id(entry): entry for entry in reversed(feed.entries)}.items():
            try:
                yield _record(id, dict(entry), address)
            except (ValueError, RuntimeError) as error:
                yield Skipped(id, f"The entry could not be read: {error}")
        yield Incomplete("A feed shows only its latest entries.", expected=True)

    def _read(self) -> tuple[Any, str]:
        """The feed, and the address that it came from after redirects."""
        import feedparser

        username, password = self.settings.username, self.settings.password
        auth = (username, password.get_secret_value()) if username and password else None
        response = self.http.get(str(self.settings.url), auth=auth, headers={"Accept": _ACCEPT})
        # A stream: the library would take bytes or text for a file or an address to open.
        feed = feedparser.parse(
            io.BytesIO(response.content),
            response_headers={"content-type": response.headers.get("content-type", "")},
        )
        is_malformed = feed.bozo and not isinstance(
            feed.bozo_exception, feedparser.ThingsNobodyCaresAboutButMe
        )
        if not feed.get("version") or (is_malformed and not feed.entries):
            raise IntegrationError(
                "body",
                "The reply is not an RSS or Atom feed. "
                "Check that the address is the feed's own, and that it needs no sign-in.",
            )
        return feed, str(response.url)


def _id(entry: Any) -> str:
    words = f"{entry.get('title', '')}\n{entry.get('published') or entry.get('summary', '')}"
    made_up = hashlib.sha256(words.encode(errors="replace")).hexdigest()[:32]
    return short_id(entry.get("id") or entry.get("link") or made_up)


def _record(id: str, entry: dict[str, Any], address: str) -> Record:
    link = urljoin(address, entry["link"]) if entry.get("link") else ""
    url = link if link.startswith(("http://", "https://")) else None
    bodies = [*entry.get("content", []), entry.get("summary_detail")]
    body = next((each for each in bodies if each and each["value"]), {"type": "", "value": ""})
    is_html = "html" in body["type"]
    moment = entry.get("updated_parsed") or entry.get("published_parsed")
    return Record(
        id,
        title=_line(entry.get("title_detail")),
        text=html_to_text(body["value"], base_url=url) if is_html else body["value"],
        url=url,
        updated_at=datetime.fromtimestamp(calendar.timegm(moment), UTC) if moment else None,
        data={"author": entry.get("author"), "tags": [tag.term for tag in entry.get("tags", [])]},
    )


def _line(detail: dict[str, str] | None) -> str:
    if not detail:
        return ""
    return html_to_line(detail["value"]) if "html" in detail["type"] else detail["value"]
