"""The settings of a connection to one repository."""

import re
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from integrations.sdk import OAuthSettings, RequiredFieldsModel

# Dots alone would climb out of the path.
_NAME = re.compile(r"(?!\.+$)[A-Za-z0-9_.-]{1,100}")
_SSH_ADDRESS = re.compile(r"[\w.-]+@([^:/]+):(.+)")


class _Repository(RequiredFieldsModel):
    """A base of its own, so that the form shows these before the OAuth fields."""

    url: str = Field(title="Server address", description="Such as https://git.example.com")
    repository: str = Field(description="As owner/name, or the address of any of its pages.")
    token: SecretStr | None = Field(
        default=None,
        title="Access token",
        description="Not needed with OAuth.",
    )

    @field_validator("url")
    @classmethod
    def _root_of_the_site(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise ValueError("Start the address with https:// or http://.")
        path = re.sub(r"/api/v[13]$", "", parts.path.rstrip("/"))
        return f"{parts.scheme}://{parts.netloc.lower()}{path}"

    @field_validator("repository")
    @classmethod
    def _owner_and_name(cls, given: str, info: ValidationInfo) -> str:
        if "url" not in info.data:
            return given  # The address has its own error.
        if ssh := _SSH_ADDRESS.fullmatch(given):
            given = f"ssh://{ssh[1]}/{ssh[2]}"
        parts = _path_on(info.data["url"], given) if "://" in given else given.strip("/").split("/")
        names = [*parts[:1], *(name.removesuffix(".git") for name in parts[1:])]
        if len(names) != 2 or not all(map(_NAME.fullmatch, names)):
            raise ValueError("Give the repository as owner/name, or paste its address.")
        return "/".join(names)

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not re.fullmatch(r"\s*[!-~]+\s*", token.get_secret_value()):
            raise ValueError("A token is one word of plain characters. Copy it again.")
        return token


def _path_on(server: str, address: str) -> list[str]:
    site, pasted = urlsplit(server), urlsplit(address)
    # Otherwise a token for one server would be sent to another.
    if (pasted.hostname or "").removeprefix("www.") != (site.hostname or "").removeprefix("www."):
        raise ValueError(
            f"This repository is not on {site.hostname}. "
            "Correct the server address, or give the repository as owner/name."
        )
    return pasted.path.removeprefix(f"{site.path}/").strip("/").split("/")[:2]


class ForgeSettings(OAuthSettings, _Repository):
    @model_validator(mode="after")
    def _one_way_to_sign_in(self) -> Self:
        if self.token and self.client_id:
            raise ValueError("Give an access token or an OAuth client ID, not both.")
        return self


class TrackerSettings(ForgeSettings):
    @model_validator(mode="after")
    def _signs_in(self) -> Self:
        if not (self.token or self.client_id):
            raise ValueError("Give an access token, or the client ID of an OAuth application.")
        return self


class SourceSettings(ForgeSettings):
    token: SecretStr | None = Field(
        default=None,
        title="Access token",
        description="Not needed for a public repository, or with OAuth.",
    )
    files: bool = Field(default=True, title="Sync files")
    branch: str = Field(default="", description="If blank, the repository's default branch.")
    path: str = Field(
        default="", title="Folder", description="Sync only the files under it, such as docs/manual."
    )
    issues: bool = Field(default=True, title="Sync issues and their comments")

    @field_validator("branch")
    @classmethod
    def _is_a_branch_name(cls, branch: str) -> str:
        if re.search(r"\.\.|(^|/)\.|[\s~^:?*\[\\]", branch):
            raise ValueError("Git does not allow this as the name of a branch.")
        return branch

    @field_validator("path")
    @classmethod
    def _without_spare_slashes(cls, path: str) -> str:
        return "/".join(part for part in path.split("/") if part not in ("", "."))

    @model_validator(mode="after")
    def _syncs_something(self) -> Self:
        if not (self.files or self.issues):
            raise ValueError("Choose files, issues or both.")
        return self
