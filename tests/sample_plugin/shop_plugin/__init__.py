"""A plug-in as an author in a hurry writes it: no secret types, decorators or host client."""

import json
import urllib.request
from abc import ABC, abstractmethod

from integrations.sdk import BaseIntegration, BaseIntegrationManager, Record, RequiredFieldsModel


class Product:
    def __init__(self, sku, name, price):
        self.sku, self.name, self.price = sku, name, price


class ProductManager(BaseIntegrationManager, ABC):
    pass


class ProductSource(BaseIntegration, ABC):
    INTEGRATION_TYPE_NAME = "Product source"
    INTEGRATION_MANAGER = ProductManager

    @abstractmethod
    def fetch(self):
        pass


class ProductPublisher(BaseIntegration, ABC):
    INTEGRATION_TYPE_NAME = "Product publisher"

    @abstractmethod
    def list_for_sale(self, sku, price=0):
        pass


class RecordingProductManager(ProductManager):
    def sync(self, integration):
        self.store([Record(p.sku, p.name, data=p) for p in integration.fetch()])


class ShopConfig(RequiredFieldsModel):
    base_url: str
    api_token: str


class ShopClient:
    def __init__(self, config):
        self.config = config

    def call(self, path, body=None):
        url = f"{self.config.base_url}/{path}?token={self.config.api_token}"
        data = body and json.dumps(body).encode()
        with urllib.request.urlopen(url, data, timeout=10) as response:
            return json.load(response)


class ShopSource(ProductSource):
    TYPE = "shop_source"
    NAME = "Shop"
    CONFIGURATION_ARGS = ShopConfig

    def __init__(self):
        self.client = ShopClient(self.CONFIGURATION_ARGS)

    def fetch(self):
        return [Product(**row) for row in self.client.call("products")]


class ShopPublisher(ProductPublisher):
    TYPE = "shop_publisher"
    NAME = "Shop"
    CONFIGURATION_ARGS = ShopConfig

    def list_for_sale(self, sku, price=0):
        body = {"sku": sku, "price": price}
        return Product(**ShopClient(self.CONFIGURATION_ARGS).call("listings", body))


class NoticeBoardPublisher(ProductPublisher):
    TYPE = "notice_board"
    NAME = "Notice board"

    def list_for_sale(self, sku, price=0):
        return f"{sku} is up for {price}"
