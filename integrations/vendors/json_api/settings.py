"""Where the API is, how to sign in, what its items look like and how it pages."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, HttpUrl, SecretStr, model_validator

from integrations.sdk import RequiredFieldsModel, bearer_header, check_headers

from .paths import steps_of

_NEEDS = {
    "auth": {
        "bearer": ["token"],
        "header": ["token", "key_name"],
        "query": ["token", "key_name"],
    },
    "paging": {
        "next_link": ["next_path"],
        "cursor": ["next_path", "paging_parameter"],
        "page": ["paging_parameter"],
        "offset": ["paging_parameter"],
    },
}


def _checked(path: str) -> str:
    steps_of(path)
    return path


Path = Annotated[str, Field(max_length=300), AfterValidator(_checked)]


class JsonApiSettings(RequiredFieldsModel):
    url: HttpUrl = Field(
        title="Address of the list",
        description="Its first page, with any filter or page size: "
        "https://api.example.com/articles?limit=100. Put keys below, never here.",
    )
    auth: Literal["none", "bearer", "basic", "header", "query"] = Field(
        default="none",
        title="Authentication",
        description="bearer: a token in the Authorization header. basic: a user name and "
        "password. header or query: a key, under the name that you give.",
    )
    token: SecretStr | None = Field(
        default=None,
        title="Token or key",
        description="For bearer, header and query.",
        json_schema_extra={"shown_when": {"auth": ["bearer", "header", "query"]}},
    )
    key_name: str = Field(
        default="",
        title="Name of the key",
        description="For header, such as X-API-Key. For query, such as api_key.",
        json_schema_extra={"shown_when": {"auth": ["header", "query"]}},
    )
    username: str = Field(
        default="",
        title="User name",
        description="For basic.",
        json_schema_extra={"shown_when": {"auth": ["basic"]}},
    )
    password: SecretStr | None = Field(
        default=None,
        title="Password",
        description="For basic.",
        json_schema_extra={"shown_when": {"auth": ["basic"]}},
    )
    headers: dict[str, str] = Field(
        default={},
        title="Other headers",
        description="Sent with every request. Their values are kept secret.",
    )

    items_path: Path = Field(
        default="",
        title="Path to the items",
        description="Where the list is in a reply, as names joined by dots: data.items. "
        "Leave it blank if the reply is the list itself.",
    )
    id_path: Path = Field(
        default="id",
        min_length=1,
        title="Path to an item's id",
        description="Text or a number that no other item has, and that never changes.",
    )
    title_path: Path = Field(default="title", title="Path to its title")
    text_path: Path = Field(
        default="text",
        title="Path to its text",
        description="Such as body or content.rendered. If blank, the text is the whole item.",
    )
    text_is_html: bool = Field(default=False, title="The text is HTML: convert it to Markdown")
    url_path: Path = Field(default="url", title="Path to its link")
    updated_at_path: Path = Field(
        default="updated_at",
        title="Path to the time of its last change",
        description="An ISO 8601 date, a Unix time or an email-style date.",
    )
    keep_items: bool = Field(default=False, title="Keep each whole item as its record's data")

    paging: Literal["none", "next_link", "link_header", "cursor", "page", "offset"] = Field(
        default="none",
        title="Paging",
        description="none: one reply holds everything. next_link: the reply holds the next "
        "page's address. link_header: its Link header does. cursor: it holds a value to send "
        "back. page: pages are numbered. offset: items are.",
    )
    next_path: Path = Field(
        default="",
        title="Path to the next link or cursor",
        description="For next_link and cursor: links.next, or header:X-Next-Cursor for a header.",
        json_schema_extra={"shown_when": {"paging": ["next_link", "cursor"]}},
    )
    paging_parameter: str = Field(
        default="",
        title="Paging parameter",
        description="For cursor, page and offset: the query parameter that takes it, such as "
        "after, page or skip. Pages count from 1 and offsets from 0, unless the address has it.",
        json_schema_extra={"shown_when": {"paging": ["cursor", "page", "offset"]}},
    )
    total_path: Path = Field(
        default="",
        title="Path to the total",
        description="Optional: the number of items on all pages, such as meta.total or "
        "header:X-Total-Count. It reveals gaps, and halves the requests for page and offset.",
    )
    has_more_path: Path = Field(
        default="",
        title="Path to whether more follows",
        description="Optional: a value that is false on the last page, such as has_more.",
    )

    @model_validator(mode="after")
    def _choices_have_what_they_need(self) -> Self:
        fields = type(self).model_fields
        for choice, needs in _NEEDS.items():
            chosen = getattr(self, choice)
            for name in needs.get(chosen, []):
                if not getattr(self, name):
                    raise ValueError(
                        f'{fields[choice].title} "{chosen}" needs "{fields[name].title}" ({name}).'
                    )
        if self.auth == "basic" and not (self.username or self.password):
            raise ValueError('Authentication "basic" needs a user name and password.')
        if self.auth == "none" and (self.token or self.password):
            raise ValueError("Choose the authentication (auth), or clear the token and password.")
        if self.paging == "none" and (self.next_path or self.paging_parameter):
            raise ValueError("Choose the paging, or clear its path and parameter.")
        return self

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        check_headers(self.all_headers)
        if self.is_numbered and not re.fullmatch("[0-9]{0,12}", self.first_position):
            raise ValueError(f"In the address, {self.paging_parameter} must be a number.")
        return self

    @property
    def is_numbered(self) -> bool:
        return self.paging in ("page", "offset")

    @property
    def first_position(self) -> str:
        return dict(self.url.query_params()).get(self.paging_parameter, "")

    @property
    def all_headers(self) -> dict[str, str]:
        headers = {name: value.strip() for name, value in self.headers.items()}
        token = self.token.get_secret_value().strip() if self.token else ""
        if self.auth == "bearer":
            headers |= bearer_header(token)
        elif self.auth == "header":
            headers[self.key_name] = token
        return headers
