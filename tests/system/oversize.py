"""Tool providers that go past a limit."""

import asyncio

from integrations.sdk import BaseToolProvidingIntegration, ToolDef


class Crowded(BaseToolProvidingIntegration):
    TYPE = "crowded"
    NAME = "Crowded"

    async def get_tools(self):
        return [ToolDef(f"tool{number}") for number in range(10_001)]


class Silent(BaseToolProvidingIntegration):
    TYPE = "silent"
    NAME = "Silent"

    async def get_tools(self):
        await asyncio.Event().wait()
