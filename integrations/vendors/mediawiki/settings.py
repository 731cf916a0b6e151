"""The settings that the source and the publisher share."""

from typing import Annotated

from pydantic import Field, HttpUrl, SecretStr, field_validator

from integrations.sdk import RequiredFieldsModel, both_or_neither

Name = Annotated[str, Field(max_length=255, coerce_numbers_to_str=True)]


class MediaWikiSettings(RequiredFieldsModel):
    url: HttpUrl = Field(
        title="Wiki address",
        description="The address of the wiki, of any page in it, or of its api.php.",
    )
    username: str | None = Field(
        default=None,
        title="Bot user name",
        description="As Special:BotPasswords shows it, such as Account@tidegate. "
        "Leave it blank to use a public wiki without an account.",
    )
    password: SecretStr | None = Field(
        default=None,
        title="Bot password",
        description="The password that Special:BotPasswords generated, not the account's own.",
    )
    namespaces: list[Name] = Field(
        default=[],
        max_length=50,
        title="Namespaces",
        description="Use only pages in these namespaces, by name or number: Main, Help, 3000. "
        "If blank, the wiki's content namespaces are synced and searched.",
    )
    categories: list[Name] = Field(
        default=[],
        max_length=50,
        title="Categories",
        description="Use only pages that are directly in one of these categories. "
        "If blank, a page's categories do not matter.",
    )

    @field_validator("namespaces", "categories")
    @classmethod
    def _drop_blanks(cls, names: list[str]) -> list[str]:
        return [name for name in names if name]

    _login = both_or_neither("username", "password")
