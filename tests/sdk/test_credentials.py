import httpx
import pytest
from pydantic import Field, SecretStr, ValidationError

from integrations import sdk


class Login(sdk.RequiredFieldsModel):
    username: str | None = Field(None, title="Account")
    password: SecretStr | None = None

    _login = sdk.both_or_neither("username", "password")


@pytest.mark.parametrize("half", [{"username": "a", "password": ""}, {"password": "b"}])
def test_half_a_login_is_refused_by_the_titles_in_the_form(half):
    with pytest.raises(ValidationError, match='Give both "Account" and "Password", or neither'):
        Login(**half)


@pytest.mark.parametrize(
    ("given", "header"), [({}, None), ({"username": "a", "password": "b"}, "Basic YTpi")]
)
def test_a_login_is_sent_only_if_there_is_one(given, header):
    login = Login(**given)
    flow = sdk.basic_auth(login.username, login.password).auth_flow(httpx.Request("GET", "/"))
    assert next(flow).headers.get("authorization") == header


def test_a_monitors_token_that_cannot_be_sent_is_refused_on_saving():
    with pytest.raises(ValidationError, match="one line of ASCII"):
        sdk.MonitorSettings(url="https://a.example", token="two\nlines")


@pytest.mark.parametrize(
    ("own", "other", "is_same"),
    [
        ("https://A.example/a", "https://a.example:443/b", True),
        ("http://a.example", "https://a.example", True),
        ("https://a.example", "http://a.example", False),
        ("http://a.example:81", "https://a.example:81", False),
        ("https://a.example", "https://b.a.example", False),
        ("", "https://a.example", False),
    ],
)
def test_where_credentials_may_go(own, other, is_same):
    assert sdk.is_same_origin(own, other) is is_same
