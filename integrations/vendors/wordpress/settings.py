"""The settings that the source and the publisher share."""

from typing import Annotated, Self

from pydantic import Field, HttpUrl, SecretStr, model_validator

from integrations.sdk import RequiredFieldsModel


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

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if bool(self.username) != bool(self.password):
            raise ValueError("Give both the user name and the application password, or neither.")
        return self
