"""A connection's settings, decrypted and validated, and the integration built from them."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

from django.conf import settings
from pydantic import BaseModel

from ...logs import hide_from_logs
from ...models import Connection
from ...registry import Entry
from ...sdk import (
    BaseIntegration,
    BaseOAuthIntegration,
    InfrastructureMonitor,
    IntegrationError,
    OAuthError,
)
from ...sdk.addresses import Reach
from ...sdk.base import guard_for
from ...sdk.clients import Clients
from ...sdk.fields import is_connection_string_name, leaves
from ...sdk.scrubbing import Scrubber
from ...sdk.settings import plain_values
from ..boundary import failure_of, invoke
from ..refusals import Invalid
from ..storage import vault
from . import sign_ins, stored
from .merging import without_secrets
from .tokens import Keeper

CLOSE_SECONDS = 5

_PASSWORD = re.compile(r"(?i):[^/@:]*(?=@)|\b(password|pwd)=[^;&\s]*")


@dataclass(frozen=True, repr=False)
class Configured:
    entry: Entry
    model: BaseModel
    reach: Reach
    ca_certificate: str
    # Whose tokens these settings use. A draft has no version, and a new one no connection either.
    connection_id: int | None = None
    version: str | None = None

    def with_model(self, model: BaseModel) -> "Configured":
        return replace(self, model=model)

    @cached_property
    def values(self) -> dict[str, Any]:
        return plain_values(self.model)

    @cached_property
    def clients(self) -> Clients:
        listed = settings.ALLOWED_NETWORKS
        guard = guard_for(self.entry.cls, self.values, reach=self.reach, listed=listed)
        hide_from_logs(guard.scrubber)
        return Clients(guard, self.ca_certificate)

    @property
    def scrubber(self) -> Scrubber:
        return self.clients.guard.scrubber

    @property
    def addresses(self) -> tuple[str, ...]:
        return self.clients.guard.addresses

    @property
    def shown_addresses(self) -> str:
        return self.scrubber.message(" ".join(self.addresses))

    @cached_property
    def destinations(self) -> list[str]:
        """Its addresses, and its connection strings without their passwords."""
        return [*self.addresses] + [
            _PASSWORD.sub("", str(value))
            for _, field, value in leaves(self.entry.fields, self.values)
            if is_connection_string_name(field.name)
        ]

    @cached_property
    def target(self) -> list[Any]:
        """All that decides where a call goes. Credentials can change without changing it."""
        return [self.destinations, without_secrets(self.entry.visible_fields, self.values)]

    @property
    def oauth(self) -> type[BaseOAuthIntegration]:
        return cast(type[BaseOAuthIntegration], self.entry.cls)

    @property
    def needs_browser(self) -> bool:
        """Whether its tokens, if it uses any, come from a person pressing Connect."""
        oauth = self.entry.oauth
        return oauth is not None and oauth.oauth_provider(self.model).grant == "authorization_code"

    @property
    def awaits_connect(self) -> bool:
        return (
            self.needs_browser
            and self.oauth.oauth_is_required(self.model)
            and not stored.has_tokens(self.entry, self.values)
        )

    def is_refusal(self, error: BaseException) -> bool:
        """Whether only a person pressing Reconnect can mend this."""
        return isinstance(error, OAuthError) and not error.temporary and self.needs_browser

    def note(self, error: BaseException) -> None:
        """An integration that renews by itself reports a refusal only by raising it."""
        if self.is_refusal(error):
            self.keeper.refuse(self.model, str(error))

    @cached_property
    def keeper(self) -> Keeper:
        return Keeper(self)

    def build(self) -> BaseIntegration:
        """This runs the author's `__init__`, so it may block or raise."""
        integration = self.entry.cls.from_settings(self.model, clients=self.clients)
        if isinstance(integration, BaseOAuthIntegration):
            integration._token_keeper = self.keeper
            integration.set_config_writer(self.keeper.write)
        if isinstance(integration, InfrastructureMonitor):
            integration._sign_in_guard = sign_ins.guard
        return integration

    async def close(self, built: BaseIntegration | None) -> None:
        """The integration first: it may need the clients to say goodbye."""
        try:
            if built:
                await invoke(built.aclose, {}, CLOSE_SECONDS)
        except Exception as error:
            failure_of(error, self.scrubber)  # Logs what is unexpected.
        finally:
            await self.clients.aclose()


def load(connection: Connection) -> Configured:
    """Raises IntegrationError, saying what to do, if the connection cannot be used."""
    entry = connection.entry
    if entry is None:
        raise IntegrationError(
            "config",
            f"The integration {connection.integration!r} is not installed or failed to load. "
            "Its settings and records are kept until it is back.",
        )
    try:
        model = stored.validate(entry, stored.unseal(connection))
    except vault.Unreadable:
        raise IntegrationError(
            "config",
            "The settings cannot be decrypted with the current key. "
            "Restore the key, or edit the connection and enter them again.",
        ) from None
    except Invalid as refusal:
        raise IntegrationError(
            "config", f"The saved settings are no longer valid. Edit the connection. {refusal}"
        ) from None
    reach, ca = Reach(connection.reach), connection.ca_certificate
    return Configured(entry, model, reach, ca, connection.pk, connection.version)
