"""A plug-in as an author would write it, with plain and async tools."""

from abc import ABC, abstractmethod

from pydantic import HttpUrl, SecretStr

from integrations.sdk import BaseIntegration, RequiredFieldsModel, tool


class StoreSettings(RequiredFieldsModel):
    base_url: HttpUrl
    token: SecretStr


class Stock(BaseIntegration, ABC):
    INTEGRATION_TYPE_NAME = "Stock"

    @abstractmethod
    @tool(writes=False)
    def item(self, id: int) -> dict:
        """Read an item."""


class Store(Stock):
    TYPE = "store"
    NAME = "Store"
    CONFIGURATION_ARGS = StoreSettings

    @property
    def _headers(self):
        return {"Authorization": f"Bearer {self.CONFIGURATION_ARGS.token.get_secret_value()}"}

    def item(self, id: int) -> dict:
        return self.http.get(f"items/{id}", headers=self._headers).json()

    @tool(writes=False)
    def slow_plain(self) -> dict:
        """Read an item that takes a second."""
        return self.http.get("slow", headers=self._headers).json()

    @tool(writes=False)
    async def slow_async(self) -> dict:
        """Read an item that takes a second."""
        return (await self.async_http.get("slow", headers=self._headers)).json()
