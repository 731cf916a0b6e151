"""Renewing a connection's tokens: one at a time across all processes, and stored before use."""

import inspect
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import Any

from django.db import Error, connections, transaction
from django.db.models import F
from django.utils import timezone
from pydantic import BaseModel

from ... import logs
from ...models import Connection
from ...sdk import IntegrationError, NotSentError, OAuthError, as_integration_error
from ...sdk.clients import Clients
from ...sdk.oauth import is_ending, oauth_clients
from ...sdk.settings import plain_values, secrets_in
from .. import loop, revision
from ..boundary import invoke, one_line
from ..refusals import Invalid
from ..storage import vault
from . import renewal_lease, stored
from .references import References
lazy from .configured import Configured

IDLE_RENEWAL = timedelta(days=1)
ASYNC_SECONDS = 60

# Not the caller's thread: its time-out or failed transaction must not lose a rotated token.
_threads = ThreadPoolExecutor(32, "tokens")


class Keeper:
    """The tokens of one connection, or of settings that are only being tested."""

    def __init__(self, settings: Configured) -> None:
        self._settings = settings
        self._row = Connection.objects.filter(pk=settings.connection_id or 0)
        self._lock = threading.Lock()
        self._renewing: Future[BaseModel] | None = None
        # The settings as this instance last knew them to be stored.
        self._known = settings.values

    def renew(self, stale: BaseModel) -> Future[BaseModel]:
        """Callers in one process share a renewal, and its failure too."""
        with self._lock:
            if self._renewing is None or self._renewing.done():
                self._renewing = _apart(self._renew_or_explain, plain_values(stale))
            return self._renewing

    def refuse(self, stale: BaseModel, reason: str) -> Future[None]:
        return _apart(self._refuse, plain_values(stale), reason)

    def write(self, changes: Mapping[str, Any]) -> None:
        self._hide(changes)
        _apart(self._write, changes).result()

    @transaction.atomic
    def _write(self, changes: Mapping[str, Any]) -> None:
        if not secrets_in(self._settings.entry.fields, changes):
            self._store(changes, None)
        # Only over the tokens that it renewed: never after a Disconnect or a new sign-in.
        elif self._store(changes, self._known):
            # Other instances cannot renew through the host, and must be built again.
            self._row.update(generation=F("generation") + 1)
            revision.bump()

    def _renew_or_explain(self, stale: dict[str, Any]) -> BaseModel:
        """Otherwise a write that waited for this would count as perhaps sent."""
        try:
            return self._renew(stale)
        except Error as error:
            why = "The access token could not be renewed, because Tidegate's database was away."
            raise NotSentError("transport", why) from error

    def _renew(self, stale: dict[str, Any]) -> BaseModel:
        entry, mine = self._settings.entry, self._with_references_as_now()
        with self.lease():
            saved = self._saved()
            values = mine if saved is None else stored.with_tokens_of(entry, mine, saved)
            config = stored.validate(entry, values)
            self._hide(values)
            is_newer = stored.tokens_in(entry, values) != stored.tokens_in(entry, stale)
            if is_newer and saved and stored.has_tokens(entry, values) and not is_ending(config):
                self._known = values
                return config
            if saved is not None and (problem := self._row.get().authorization_problem):
                raise OAuthError(f"{problem} An admin must press Connect on this connection.")
            # The refresh token must not be spent by a process that cannot store the next.
            if self._settings.connection_id and (lack := vault.key_problem()):
                raise NotSentError("config", lack)
            changes = self._refresh(config, values)
            self._hide(values | changes)
            return self._store_patiently(changes, values)

    def _with_references_as_now(self) -> dict[str, Any]:
        """A long sync can outlast the client secret that it began with."""
        references = References.read(self._settings.references.by_path)
        if references.problem:
            raise NotSentError("config", references.problem)
        values = references.put_into(self._settings.entry.fields, self._settings.values)
        try:
            stored.validate(self._settings.entry, values)
        except Invalid as refusal:
            raise NotSentError("config", references.refused(refusal.detail).problem) from None
        return values

    def _refresh(self, config: BaseModel, values: dict[str, Any]) -> dict[str, Any]:
        try:
            changes = run(self._settings, self._settings.oauth.oauth_refresh, config)
        except Exception as error:
            if self._settings.is_refusal(error):
                self._refuse(values, str(error))
                raise OAuthError(f"{error} An admin must press Reconnect.") from None
            cause = as_integration_error(error)
            raise NotSentError(
                cause.kind, f"The access token could not be renewed. {cause}"
            ) from error
        # The old token's end says nothing of the new one's.
        clock = (f for f in self._settings.entry.fields if f.name in ("issued_at", "expires_at"))
        return {f.name: None if f.nullable else f.default for f in clock} | dict(changes)

    def _store_patiently(self, changes: Mapping[str, Any], used: dict[str, Any]) -> BaseModel:
        """The old refresh token is spent, so this waits out a database that is restarting."""
        deadline = time.monotonic() + renewal_lease.LONGEST_SECONDS
        while True:
            try:
                self._store(changes, used)
                return stored.validate(self._settings.entry, used | dict(changes))
            except Error:
                if time.monotonic() > deadline:
                    raise
                connections.close_all()
                time.sleep(0.5)

    @transaction.atomic
    def _store(self, changes: Mapping[str, Any], used: dict[str, Any] | None) -> bool:
        revision.lock()
        if (saved := self._saved(having_tokens_of=used)) is None:
            return False
        try:
            values = plain_values(stored.validate(self._settings.entry, saved | dict(changes)))
        except Invalid as refusal:
            raise IntegrationError("internal", f"The new tokens do not fit: {refusal}") from None
        connection = self._row.get()
        references = References.read(stored.references_of(connection), self._settings.references)
        # Not save(): other processes keep their clients, and find these when theirs end.
        self._row.update(
            encrypted_settings=stored.seal(connection, values, references),
            renewal_due_at=timezone.now() + IDLE_RENEWAL,
        )
        self._known = self._known if used is None else values
        return True

    @transaction.atomic
    def _refuse(self, used: dict[str, Any], reason: str) -> None:
        revision.lock()
        if self._saved(having_tokens_of=used) is None:
            return
        connection = self._row.select_for_update(no_key=True).get()
        # A refusal of settings that are being tested, or are out of date, says nothing of these.
        if connection.version == self._settings.version and not connection.authorization_problem:
            connection.require_authorization(one_line(reason, self._settings.scrubber))
            connection.save()

    def _saved(self, having_tokens_of: dict[str, Any] | None = None) -> dict[str, Any] | None:
        """The stored settings, unless they are now for another server, client or sign-in."""
        entry, connection = self._settings.entry, self._row.first()
        saved = stored.values_of(connection, self._settings.references) if connection else {}
        if not saved or not stored.share_tokens(entry, saved, self._settings.values):
            return None
        if having_tokens_of is not None:
            is_same = stored.tokens_in(entry, saved) == stored.tokens_in(entry, having_tokens_of)
            return saved if is_same else None
        return saved

    def lease(self) -> AbstractContextManager[None]:
        return renewal_lease.held(self._row)

    def _hide(self, values: Mapping[str, Any]) -> None:
        self._settings.scrubber.learn(secrets_in(self._settings.entry.fields, values))


def run(settings: Configured, method: Callable[..., Any], *arguments: Any) -> Any:
    """Call one of the integration's OAuth class methods, plain or async, with its clients."""
    clients = Clients(settings.clients.guard.for_token_requests(), settings.ca_certificate)
    token = oauth_clients.set(clients)
    try:
        value = method(*arguments)
        if inspect.isawaitable(value):
            return loop.run(invoke(lambda: value, {}, ASYNC_SECONDS))
        return value
    finally:
        oauth_clients.reset(token)
        loop.run(clients.aclose())


def _apart[Result](work: Callable[..., Result], *arguments: Any) -> Future[Result]:
    request_id = logs.request_id.get()

    def run_and_disconnect() -> Result:
        logs.request_id.set(request_id)  # Only this: the rest of a call's context must stay behind.
        try:
            return work(*arguments)
        finally:
            connections.close_all()

    return _threads.submit(run_and_disconnect)
