"""Where the NAS is, who signs in, and what counts as a problem."""

from pydantic import Field, HttpUrl, SecretStr

from integrations.sdk import RequiredFieldsModel


class OpenMediaVaultSettings(RequiredFieldsModel):
    url: HttpUrl = Field(
        title="Server address", description="That of the web interface, such as https://nas.lan."
    )
    username: str = Field(
        min_length=1,
        title="User name",
        description="A user of its own in the group openmediavault-admin, with no second factor.",
    )
    password: SecretStr = Field(title="Password")
    full_percent: int = Field(
        default=90,
        ge=1,
        le=100,
        title="Full at",
        description="The percentage of use from which a filesystem is a finding.",
    )
    let_disks_sleep: bool = Field(
        default=False,
        title="Let disks sleep",
        description="Runs skip SMART while any disk is in standby, since reading it may wake them.",
    )
    removed_disks: str = Field(
        default="",
        title="Removed disks",
        description="Serial numbers, separated by commas. The finding of a disk that is gone "
        "stays open until it is named here.",
    )
