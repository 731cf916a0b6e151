"""Finding the connections of a type that one agent may use."""

from collections.abc import Callable
from typing import Protocol, cast

from ..sdk import BaseIntegration
from ..services.calling.toolbox import Toolbox
from . import bridge
from .handles import Handle

# Not `type[...]`, for which type checkers refuse an abstract class.
type Declaration[Integration] = Callable[..., Integration]


class Resolver(Protocol):
    """What a replacement for the default resolver must have."""

    def resolve[Integration: BaseIntegration](
        self, data_set_id: int, integration_type: Declaration[Integration], /
    ) -> Integration | None: ...

    def resolve_all[Integration: BaseIntegration](
        self, data_set_id: int, integration_type: Declaration[Integration], /
    ) -> list[Integration]: ...


class IntegrationPluginResolver:
    def __init__(self, agent_id: int) -> None:
        self._agent_id = agent_id

    def resolve[Integration: BaseIntegration](
        self, data_set_id: int, integration_type: Declaration[Integration]
    ) -> Integration | None:
        """The granted, active connection of that type that was added last."""
        return next(iter(self.resolve_all(data_set_id, integration_type)), None)

    def resolve_all[Integration: BaseIntegration](
        self, data_set_id: int, integration_type: Declaration[Integration]
    ) -> list[Integration]:
        """Each granted, active connection whose integration is a subclass, the newest first."""
        if not isinstance(integration_type, type):
            raise TypeError(f"Give an integration type's class, not {integration_type!r}.")

        async def find(toolbox: Toolbox) -> list[tuple[int, str]]:
            if toolbox.access.data_set.pk != data_set_id:
                return []
            return [
                (each.connection.pk, each.connection.name)
                for each in await toolbox.resolve_all()
                if issubclass(each.live.settings.entry.cls, integration_type)
            ]

        return [
            cast(Integration, Handle(self._agent_id, pk, name, integration_type))
            for pk, name in bridge.run(self._agent_id, find)
        ]
