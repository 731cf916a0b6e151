"""The shapes of WordPress's replies. Which parts are present depends on what was asked for."""

from datetime import UTC, datetime

from pydantic import BaseModel

from integrations.sdk import html_to_line, html_to_text


class Markup(BaseModel):
    rendered: str = ""
    raw: str = ""  # Only in the "edit" context.


class Post(BaseModel):
    id: int
    link: str = ""
    status: str = ""
    modified_gmt: datetime | None = None
    title: Markup = Markup()
    content: Markup = Markup()
    excerpt: Markup = Markup()

    @property
    def plain_title(self) -> str:
        return html_to_line(self.title.rendered)

    @property
    def text(self) -> str:
        return html_to_text(self.content.rendered, base_url=self.link or None)

    @property
    def updated_at(self) -> datetime | None:
        return self.modified_gmt and self.modified_gmt.replace(tzinfo=UTC)


class Account(BaseModel):
    name: str
    capabilities: dict[str, object] = {}


class Site(BaseModel):
    name: str
    namespaces: list[str]
