"""An integration whose settings hold every kind of field."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field, HttpUrl, SecretStr, model_validator

from integrations.sdk import BaseIntegration, IntegrationError, RequiredFieldsModel


class Retry(BaseModel):
    attempts: int = 3


class Proxy(BaseModel):
    user: str = Field(title="Proxy user")
    password: SecretStr | None = Field(None, title="Proxy password")


class EveryKindSettings(RequiredFieldsModel):
    base_url: HttpUrl = Field(title="Server address", description="Where the server answers.")
    api_token: SecretStr = Field(title="API token")
    private_key: SecretStr | None = None
    spare_tokens: list[SecretStr] = []
    prefix: str = "tide-"
    nickname: str | None = None
    notes: str = Field("", json_schema_extra={"multiline": True})
    port: int = Field(8080, le=65535)
    ratio: float | None = None
    is_reachable: bool = Field(True, description="The test fails without this.")
    compress: bool | None = None
    mode: Literal["fast", "careful"] = "careful"
    level: Literal[1, 2, 3] | None = None
    tags: list[str] = ["new"]
    sizes: list[int] = []
    days: list[Literal["mon", "tue", "wed"]] = []
    labels: dict[str, str] = {}
    weights: dict[str, float] = {}
    switches: dict[str, bool] = {}
    ranks: dict[str, Literal[1, 2]] = {}
    headers: dict[str, str] = Field({}, description="Sent with every request.")
    retry: Retry = Retry()
    proxy: Proxy | None = None
    extra: Any = None
    refresh_token: str = Field("", json_schema_extra={"hidden": True})

    @model_validator(mode="after")
    def _fast_cannot_compress(self) -> Self:
        if self.mode == "fast" and self.compress:
            raise ValueError("The fast mode cannot compress.")
        return self


class EveryKind(BaseIntegration):
    """Has one setting of each kind."""

    TYPE = "every_kind"
    NAME = "Every kind"
    CONFIGURATION_ARGS = EveryKindSettings

    def verify(self):
        settings = self.CONFIGURATION_ARGS
        if not settings.is_reachable:
            token = settings.api_token.get_secret_value()
            raise IntegrationError("auth", f"The server refused {token}.")
        return "All is well."
