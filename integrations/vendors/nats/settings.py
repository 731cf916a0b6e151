"""Where the monitoring port is, and how to pass a proxy in front of it."""

from typing import Annotated

from pydantic import AnyUrl, Field, SecretStr, UrlConstraints, field_validator

from integrations.sdk import RequiredFieldsModel, both_or_neither

# The address that clients use is the commonest mistake. It is let in so that it can get the same
# `wrong_port` advice as the client port under http://.
CLIENT_SCHEMES = ("nats", "tls")
_ADDRESS = UrlConstraints(allowed_schemes=["http", "https", *CLIENT_SCHEMES], host_required=True)


class NatsSettings(RequiredFieldsModel):
    url: Annotated[AnyUrl, _ADDRESS] = Field(
        title="Monitoring address",
        description="One server's HTTP monitoring port, such as http://nats.example.com:8222. "
        "This is not the port that clients connect to.",
    )
    username: str | None = Field(
        default=None,
        title="Proxy user name",
        description="Only for a proxy with Basic authentication in front of the monitoring port. "
        "NATS users do not apply there.",
    )
    password: SecretStr | None = Field(default=None, title="Proxy password")
    timeout: float = Field(
        default=10,
        gt=0,
        le=30,
        title="Timeout",
        description="How many seconds to wait for the server on each request.",
    )
    backlog_limit: int = Field(
        default=10_000,
        ge=1,
        title="Backlog limit",
        description="A consumer with this many undelivered messages is a finding.",
    )

    @field_validator("url")
    @classmethod
    def _can_take_a_path(cls, url: AnyUrl) -> AnyUrl:
        if url.query is not None or url.fragment is not None:
            raise ValueError("Give the address without a ? or # part.")
        return url

    _login = both_or_neither("username", "password")
