"""A connection's settings, decrypted and validated, and the integration built from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.conf import settings
from pydantic import BaseModel, ValidationError

from ..logs import hide_from_logs
from ..models import Connection
from ..registry import Entry
from ..sdk import BaseIntegration, IntegrationError
from ..sdk.addresses import Reach
from ..sdk.base import guard_for, settings_model
from ..sdk.clients import Clients
from ..sdk.scrubbing import Scrubber
from ..sdk.settings import plain_values, secrets_in
from . import vault
from .merging import without_secrets
from .refusals import Invalid
from .validation import messages_by_field


@dataclass(frozen=True, repr=False)
class Configured:
    entry: Entry
    model: BaseModel
    reach: Reach
    ca_certificate: str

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
    def target(self) -> list[Any]:
        """All that decides where a call goes. Credentials can change without changing it."""
        visible = tuple(field for field in self.entry.fields if not field.hidden)
        return [self.addresses, without_secrets(visible, self.values)]

    def build(self) -> BaseIntegration:
        """This runs the author's `__init__`, so it may block or raise."""
        return self.entry.cls.from_settings(self.model, clients=self.clients)


def row_of(connection: Connection, column: str) -> str:
    return f"connection:{connection.pk}:{connection.integration}:{column}"


def saved_values(connection: Connection) -> dict[str, Any]:
    """The stored settings, valid or not. Empty if they cannot be decrypted."""
    try:
        return dict(vault.decrypt(connection.encrypted_settings, row_of(connection, "settings")))
    except vault.Unreadable:
        return {}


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
        values = vault.decrypt(connection.encrypted_settings, row_of(connection, "settings"))
        model = validate(entry, values)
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
    return Configured(entry, model, Reach(connection.reach), connection.ca_certificate)


def validate(entry: Entry, values: dict[str, Any]) -> BaseModel:
    try:
        # Never strict: values come from JSON and from forms.
        return settings_model(entry.cls).model_validate(values, strict=False)
    except Exception as error:
        scrubber = Scrubber(secrets_in(entry.fields, values))
        if isinstance(error, ValidationError):
            raise Invalid.fields(messages_by_field(error, scrubber, "config")) from None
        message = f"The integration could not check these settings ({type(error).__name__})."
        raise Invalid.field("config", message) from None
