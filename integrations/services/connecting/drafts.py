"""Checking submitted settings. Saving and testing both start here, so both obey the same rules."""

import socket
import ssl
from collections.abc import Mapping
from typing import Any

from django.conf import settings

from ...models import Connection, Role
from ...registry import Entry, registry
from ...sdk import IntegrationError
from ...sdk.addresses import AddressRule, Origin, Reach, is_public
from ...sdk.clients import tls_context
from ...sdk.settings import addresses_in, plain_values
from ..access import Access
from ..refusals import Conflict, Invalid
from . import stored
from .configured import Configured
from .merging import merge, secret_paths, sets_or_clears, without_secrets
from .stored import origins_in, validate

Addresses = dict[str, list[str]]


def for_new(
    access: Access, integration: str, config: Mapping[str, Any], ca_certificate: str = ""
) -> Configured:
    access.require(Role.ADMIN)
    entry = registry().integrations.get(integration)
    if entry is None:
        known = ", ".join(sorted(registry().integrations))
        raise Invalid.field("integration", f"There is no such integration. Choose from: {known}.")
    _refuse_read_only(entry, config)
    model = validate(entry, merge(entry.fields, {}, config))
    reach = _reach(access, addresses_in(entry.visible_fields, plain_values(model)))
    return Configured(entry, model, reach, _certificate(ca_certificate))


def for_edit(
    access: Access,
    connection: Connection,
    config: Mapping[str, Any],
    ca_certificate: str | None = None,
) -> Configured:
    access.require(Role.ADMIN)
    entry = connection.entry
    if entry is None:
        raise Conflict(f"The integration {connection.integration!r} is not available.")
    _refuse_read_only(entry, config)
    saved = stored.values_of(connection)
    model = validate(entry, merge(entry.fields, saved, config))
    if origins_in(entry, saved) != origins_in(entry, plain_values(model)):
        _require_secrets_again(entry, saved, config)
        saved_for_here = without_secrets(entry.visible_fields, saved)
        model = validate(entry, merge(entry.fields, saved_for_here, config))
    elif not stored.share_tokens(entry, saved, plain_values(model)):
        model = validate(
            entry, merge(entry.fields, stored.with_tokens_of(entry, saved, {}), config)
        )
    before = addresses_in(entry.visible_fields, saved)
    after = addresses_in(entry.visible_fields, plain_values(model))
    keeps_reach = before == after and not access.caller.is_superuser
    reach = Reach(connection.reach) if keeps_reach else _reach(access, after)
    ca = connection.ca_certificate if ca_certificate is None else _certificate(ca_certificate)
    draft = Configured(entry, model, reach, ca, connection.pk)
    if entry.oauth and not draft.needs_browser and draft.values != saved:
        # With client credentials, an old token would hide a wrong new secret or scope.
        model = validate(entry, stored.with_tokens_of(entry, draft.values, {}))
        return Configured(entry, model, reach, ca)
    return draft


def _refuse_read_only(entry: Entry, config: Mapping[str, Any]) -> None:
    """Such a setting may say where saved secrets go, as a discovered token endpoint does."""
    for name, schema in entry.config_schema.get("properties", {}).items():
        if schema.get("readOnly") and name in config:
            raise Invalid.field(f"config.{name}", "Only the integration itself can set this.")


def _require_secrets_again(
    entry: Entry, saved: Mapping[str, Any], config: Mapping[str, Any]
) -> None:
    errors = {
        ".".join(("config", *path)): ["The address changed, so enter this again or clear it."]
        for path, field in secret_paths(entry.fields, saved)
        if not field.hidden and not sets_or_clears(config, path)
    }
    if errors:
        raise Invalid.fields(errors)


def _reach(access: Access, addresses: Addresses) -> Reach:
    allowed = Reach.PRIVATE if access.caller.is_superuser else Reach.LISTED
    all_public = bool(addresses)
    for path, found in addresses.items():
        for host in {Origin.of(address).host for address in found}:
            ips = _look_up(host)
            try:
                for ip in ips:
                    AddressRule(allowed, listed=settings.ALLOWED_NETWORKS).check(host, ip)
            except IntegrationError as error:
                raise Invalid.field(f"config.{path}", error.message) from None
            all_public = all_public and bool(ips) and all(map(is_public, ips))
    return Reach.PUBLIC if all_public else allowed


def _look_up(host: str) -> list[str]:
    try:
        return [str(info[4][0]) for info in socket.getaddrinfo(host, None)]
    except OSError:
        return []  # It may exist later, and the clients check again on connecting.


def _certificate(pem: str) -> str:
    pem = pem.strip().removeprefix("\ufeff")
    if "PRIVATE KEY" in pem:
        raise Invalid.field("ca_certificate", "Paste the certificate only, not its private key.")
    try:
        tls_context(pem)
    except (ssl.SSLError, TypeError, ValueError):
        raise Invalid.field(
            "ca_certificate", "Paste a certificate that starts with -----BEGIN CERTIFICATE-----."
        ) from None
    return pem
