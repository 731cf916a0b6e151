"""Toolboxes kept between calls, and dropped as soon as the revision in the database changes."""

import asyncio
from collections.abc import Callable, Hashable

from django.contrib.auth.models import User

from ...models import Agent
from .. import access, loop, revision
from ..access import Access, Caller
from ..connecting import live
from ..team import keys
from .toolbox import Toolbox


class _Shelf:
    def __init__(self) -> None:
        self._revision: str | None = None
        self._toolboxes: dict[Hashable, Toolbox] = {}
        self._waiting: asyncio.Task[dict[Hashable, Toolbox]] | None = None
        self._reading: asyncio.Task[dict[Hashable, Toolbox]] | None = None

    async def get(self, name: Hashable, enter: Callable[[], Access]) -> Toolbox:
        # Callers share a read, but only one that starts after they came: a revocation
        # committed before a call is always seen by it.
        if self._waiting is None or self._waiting.get_loop() is not asyncio.get_running_loop():
            self._waiting = asyncio.create_task(self._read_after(self._reading))
        toolboxes = await asyncio.shield(self._waiting)
        if name not in toolboxes:
            toolboxes[name] = await loop.in_database(lambda: Toolbox(enter()))
        return toolboxes[name]

    async def _read_after(
        self, earlier: "asyncio.Task[dict[Hashable, Toolbox]] | None"
    ) -> dict[Hashable, Toolbox]:
        if earlier and not earlier.done() and earlier.get_loop() is asyncio.get_running_loop():
            await asyncio.wait([earlier])
        self._reading, self._waiting = self._waiting, None
        current = await loop.in_database(revision.current)
        if current != self._revision:
            self._revision, self._toolboxes = current, {}
            await loop.in_database(live.retire_outdated)
        return self._toolboxes


_shelf = _Shelf()


async def for_key(key: str, slug: str) -> Toolbox:
    return await _shelf.get(
        (keys.digest(key), slug), lambda: access.enter(keys.authenticate(key), slug)
    )


async def for_person(user_id: int, slug: str) -> Toolbox:
    def enter() -> Access:
        user = access.find(User.objects.filter(is_active=True), user_id)
        return access.enter(Caller(user=user), slug)

    return await _shelf.get(("user", user_id, slug), enter)


async def for_agent(agent_id: int) -> Toolbox:
    def enter() -> Access:
        agent = access.find(Agent.objects.select_related("data_set"), agent_id)
        return access.enter(Caller(agent=agent), agent.data_set.slug)

    return await _shelf.get(("agent", agent_id), enter)
