import base64
import json
from enum import StrEnum
from typing import Annotated, Literal
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field, HttpUrl, SecretStr, ValidationError

from integrations.sdk import RequiredFieldsModel
from integrations.sdk.scrubbing import Scrubber
from integrations.sdk.settings import addresses_in, plain_values, settings_fields


class Colour(StrEnum):
    RED = "red"


class Account(BaseModel):
    user: str = ""
    password: str = ""
    others: list[Account] = []


class Everything(RequiredFieldsModel):
    label: str = ""
    apiKey: str = Field("", json_schema_extra={"writeOnly": False})
    renamed_token: str = Field("", alias="t")
    pin_secret: int = 0
    code: SecretStr | None = None
    codes: list[SecretStr] = []
    connection_string: str = ""
    extra_headers: dict[str, str] = {}
    accounts: list[Account] = []
    use_token: bool = False
    mode: Literal["Fast", "safe"] = "safe"
    colour: Colour | None = None
    account: Account | None = None
    site: HttpUrl | None = None
    mirrors: list[HttpUrl] = []
    smtp_host: str = ""
    endpoint: str = ""
    feed_url: str = ""


FIELDS = settings_fields(Everything)


def test_which_fields_are_secret():
    assert {field.name for field in FIELDS if field.secret} == {
        "apiKey",
        "t",
        "pin_secret",
        "code",
        "codes",
        "connection_string",
        "extra_headers",
        "accounts",
    }


def test_text_is_stripped_but_secrets_are_not_and_keep_their_type():
    model = Everything(label=" a ", apiKey=" k ", code=" c ", mode=" fast", colour="RED", site=" ")

    assert (model.label, model.apiKey, model.code.get_secret_value()) == ("a", " k ", " c ")
    assert (model.mode, model.colour, model.site) == ("Fast", Colour.RED, None)
    assert Everything.model_validate(plain_values(model)) == model


def test_printing_the_settings_shows_no_secret():
    model = Everything(label="shown", apiKey="hush", t="hush", account={"password": "hush"})

    assert "shown" in repr(model) and "hush" not in f"{model!r} {model}"


def test_which_values_are_addresses():
    model = Everything(
        site="HTTP://A.example",
        mirrors=["https://b.example/x"],
        smtp_host="c.example:25",
        endpoint="/v1/items",
        feed_url="https://d.example/feed/",
    )

    assert addresses_in(FIELDS, plain_values(model)) == {
        "site": ["http://a.example/"],
        "mirrors": ["https://b.example/x"],
        "smtp_host": ["c.example:25"],
        "feed_url": ["https://d.example/feed/"],
    }


@pytest.mark.parametrize(
    "values",
    [{"typo": 1}, {"account": {"typo": 1}}, {"label": "amqp://u:p@host"}, {"label": "nul\0"}],
)
def test_what_is_refused(values):
    with pytest.raises(ValidationError):
        Everything(**values)


@given(st.text() | st.from_regex(r"(?i)https?://[\w\[\]:@.%/ ]{0,12}", fullmatch=True))
def test_an_address_is_refused_or_settles(typed):
    try:
        once = Everything(feed_url=typed, smtp_host=typed)
    except ValidationError:
        return
    assert Everything.model_validate(plain_values(once)) == once


@given(st.text(st.characters(codec="utf-8"), min_size=8).filter(str.strip), st.text("xyz:"))
def test_a_secret_is_scrubbed_in_each_spelling(secret, user):
    scrubber = Scrubber([secret])
    spellings = [secret, quote(secret), quote_plus(secret), json.dumps(secret), repr(secret)]
    spellings.append(base64.b64encode(f"{user}:{secret}".encode()).decode())

    for spelling in spellings:
        assert scrubber.finds(json.dumps([spelling], ensure_ascii=False))
        assert spelling not in scrubber.content(f"<{spelling}>")


def test_parts_of_secrets_are_scrubbed_and_short_ones_only_from_messages():
    scrubber = Scrubber(["Bearer abcdefghij", "postgres://u:dbpassword@host/db", "pw1"])

    assert scrubber.content("abcdefghij dbpassword pw1") == "[redacted] [redacted] pw1"
    assert scrubber.message("wrong: pw1, not pw12") == "wrong: [redacted], not pw12"


type Address = HttpUrl
type Server = Address
type Credential = Annotated[SecretStr, Field(title="Pass")]
type Maybe[Value] = Value | None
type Owner = Account
type Tree = list[Tree] | Credential


def test_a_type_alias_counts_as_what_it_stands_for():
    class Aliased(RequiredFieldsModel):
        server: Server
        mirror: Maybe[Server] = None
        base_url: Maybe[str] = None
        login: Credential
        logins: Maybe[dict[str, Credential]] = None
        owner: Maybe[Owner] = None

    class Plain(RequiredFieldsModel):
        server: HttpUrl
        mirror: HttpUrl | None = None
        base_url: str | None = None
        login: SecretStr = Field(title="Pass")
        logins: dict[str, SecretStr] | None = None
        owner: Account | None = None

    assert settings_fields(Aliased) == settings_fields(Plain)


def test_a_secret_is_found_in_an_alias_that_holds_itself():
    class Nested(RequiredFieldsModel):
        tree: Tree

    [tree] = settings_fields(Nested)
    assert (tree.kind, tree.secret) == ("json", True)
