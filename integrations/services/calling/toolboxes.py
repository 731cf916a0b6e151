"""Toolboxes kept between calls, and dropped as soon as the revision in the database changes."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Any, cast

from django.contrib.auth.models import User

from ...models import Agent
from .. import access, loop, revision
from ..access import Access, Caller
from ..connecting import live
from ..team import key_use, keys
from .toolbox import Toolbox

Contents = dict[Hashable, Any]


class _Shelf:
    def __init__(self) -> None:
        self._revision: str | None = None
        self._contents: Contents = {}
        self._waiting: asyncio.Task[Contents] | None = None
        self._reading: asyncio.Task[Contents] | None = None

    async def current(self) -> Contents:
        # Callers share a read, but only one that starts after they came: a revocation
        # committed before a call is always seen by it.
        if self._waiting is None or self._waiting.get_loop() is not asyncio.get_running_loop():
            self._waiting = asyncio.create_task(self._read_after(self._reading))
        return await asyncio.shield(self._waiting)

    async def get(self, name: Hashable, enter: Callable[[], Access]) -> Toolbox:
        return await _kept(await self.current(), name, lambda: Toolbox(enter()))

    async def _read_after(self, earlier: asyncio.Task[Contents] | None) -> Contents:
        if earlier and not earlier.done() and earlier.get_loop() is asyncio.get_running_loop():
            await asyncio.wait([earlier])
        self._reading, self._waiting = self._waiting, None
        current = await loop.in_database(revision.current)
        if current != self._revision:
            self._revision, self._contents = current, {}
            await loop.in_database(live.retire_outdated)
        return self._contents


_shelf = _Shelf()


async def _kept[Kept](contents: Contents, name: Hashable, make: Callable[[], Kept]) -> Kept:
    if name not in contents:
        # The first one stays, so that callers who came together share what it works out.
        contents.setdefault(name, await loop.in_database(make))
    return cast(Kept, contents[name])


async def for_key(key: str, slug: str) -> Toolbox:
    """Call it once for a request, which it counts against the key's rate limit."""
    contents, digest = await _shelf.current(), keys.digest(key)
    found = await _kept(contents, digest, lambda: keys.look_up(key))
    keys.admit(found)  # Time passes without changing the revision.
    if found.requests_per_minute:
        await loop.in_database(key_use.count, found)
    return await _kept(
        contents, (digest, slug), lambda: Toolbox(access.enter(keys.caller_of(found), slug))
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
