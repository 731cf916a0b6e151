"""The integrations and pooled clients that this process keeps ready for calls."""

import asyncio
import threading
from typing import Any, cast

from ...models import Connection
from ...sdk import BaseIntegration, IntegrationError
from ...sdk.introspection import ToolSpec
from .. import loop
from ..boundary import failure_of, invoke
from . import configured, stored
from .configured import Configured
from .references import References

# Longer than any call that may still be using the old clients.
_CLOSE_AFTER_SECONDS = 120


class Live:
    """One version of a connection's settings, shared by all callers."""

    def __init__(self, connection: Connection, references: References) -> None:
        self.version = (connection.version, connection.generation)
        self.references = references
        self.settings: Configured = configured.outline(connection, references)
        self.is_usable = not self.settings.references.problem
        self.built: BaseIntegration | None = None
        self._lock = threading.Lock()
        # For a provider: its stored tools by their digest, its LangChain tools, and when this
        # process next looks whether the list is stale.
        self.provided: tuple[str, list[ToolSpec]] = ("", [])
        self.tool_objects: dict[str, Any] | None = None
        self.next_look = 0.0

    def serves(self, connection: Connection) -> bool:
        return self.version == (connection.version, connection.generation)

    def integration(self) -> BaseIntegration:
        """The first use runs the author's code, so keep it off the loop."""
        with self._lock:
            self.built = self.built or self.settings.build()
            return self.built

    async def ready(self) -> BaseIntegration:
        return self.built or cast(BaseIntegration, await invoke(self.integration, {}, 60))

    async def close(self) -> None:
        await self.settings.close(self.built)

    def tools(self) -> list[ToolSpec]:
        """Its methods that are available. This may run the author's code."""
        return [spec for spec in self.settings.entry.tools.values() if self._is_available(spec)]

    def _is_available(self, spec: ToolSpec) -> bool:
        if not self.is_usable:
            return True  # It cannot be asked, and a call will say why.
        try:
            return spec.options.available is None or spec.options.available(self.integration())
        except Exception as error:
            failure_of(error, self.settings.scrubber)  # Logs what is unexpected.
            return False


_lives: dict[int, Live] = {}
_lock = threading.Lock()


def of(connection: Connection) -> Live | None:
    """None if its integration is missing or its settings cannot be used."""
    live = offered(connection)
    return live if live and live.is_usable else None


def offered(connection: Connection) -> Live | None:
    """Also while a reference cannot be read: its tools stay, and each call names the cause."""
    live = _lives.get(connection.pk)
    is_known = live is not None and live.serves(connection)
    by_path = live.references.by_path if live and is_known else stored.references_of(connection)
    references = References.read(by_path)  # Outside the lock, because a keyring can be slow.
    with _lock:
        live = _lives.get(connection.pk)
        if live is None or not live.serves(connection) or live.references != references:
            _retire(connection.pk)
            try:
                live = _lives[connection.pk] = Live(connection, references)
            except IntegrationError:
                return None
        return live


def retire_outdated() -> None:
    """Let go of the secrets and sockets of connections that were edited or deleted."""
    rows = Connection.objects.filter(pk__in=list(_lives)).values_list("pk", "version", "generation")
    current = {row[0]: row[1:] for row in rows}
    with _lock:
        for pk in [pk for pk, live in _lives.items() if current.get(pk) != live.version]:
            _retire(pk)


async def close_all() -> None:
    closing = [_lives.popitem()[1].close() for _ in range(len(_lives))]
    await asyncio.gather(*closing)


def _retire(pk: int) -> None:
    if live := _lives.pop(pk, None):
        loop.submit(_close_later(live))


async def _close_later(live: Live) -> None:
    asyncio.get_running_loop().call_later(_CLOSE_AFTER_SECONDS, lambda: loop.submit(live.close()))
