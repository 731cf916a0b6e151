"""Checking and sending the credentials that many systems take alike."""

import re
from typing import Any

import httpx
from pydantic import BaseModel, SecretStr, model_validator

from .settings import settings_fields

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def both_or_neither(*names: str) -> Any:
    """A rule for a settings model: `_login = both_or_neither("username", "password")`."""

    def check(self: BaseModel) -> BaseModel:
        if len({bool(getattr(self, name)) for name in names}) > 1:
            titles = [f'"{f.title}"' for f in settings_fields(type(self)) if f.name in names]
            raise ValueError(f"Give both {' and '.join(titles)}, or neither.")
        return self

    return model_validator(mode="after")(check)


def basic_auth(username: str | None, password: SecretStr | None) -> httpx.Auth:
    """A request's `auth`. With neither value, it sends nothing."""
    if not (username or password):
        return httpx.Auth()
    return httpx.BasicAuth(username or "", password.get_secret_value() if password else "")


def bearer_header(token: SecretStr | str) -> dict[str, str]:
    """People paste a token with a line end after it, or with "Bearer" before it."""
    text = token if isinstance(token, str) else token.get_secret_value()
    return {"Authorization": f"Bearer {re.sub('(?i)^bearer +', '', text.strip())}"}


def is_header_name(name: str) -> bool:
    return bool(_HEADER_NAME.fullmatch(name))


def check_headers(headers: dict[str, str]) -> None:
    """For a validator: raises ValueError, without showing a value, if one cannot be sent."""
    for name, value in headers.items():
        if not is_header_name(name):
            raise ValueError("A header's name cannot hold spaces, colons or accents.")
        if not (value.isascii() and value.isprintable()):
            raise ValueError(f"The value for {name} must be one line of ASCII text.")
