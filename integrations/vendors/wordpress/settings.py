"""The settings that the source and the publisher share."""

from typing import Annotated

from pydantic import Field, HttpUrl, SecretStr

from integrations.sdk import RequiredFieldsModel, both_or_neither


class WordPressSettings(RequiredFieldsModel):
    url: HttpUrl = Field(title="Site address", description="The address of the site's home page.")
    username: str | None = Field(
        default=None,
        title="User name",
        description="Leave it blank to read a public site without an account.",
    )
    password: SecretStr | None = Field(
        default=None,
        title="Application password",
        description="From Users, Profile, Application Passwords. Not the account's own password.",
    )
    post_types: list[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]] = Field(
        default=["posts", "pages"],
        min_length=1,
        max_length=20,
        title="Post types",
        description="By their names in the REST API. New documents are published as the first.",
    )

    _login = both_or_neither("username", "password")
