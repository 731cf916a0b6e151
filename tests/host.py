"""Fixtures for the application in this process: people, data sets, plug-ins and API clients."""

import sys
import types
from functools import cache

import httpx
import pytest
from django.contrib.auth.models import User
from django.db.models.signals import post_migrate

from integrations.registry import registry
from integrations.sdk.entries import entry_of
from integrations.services import access, loop
from integrations.services.calling import audit
from integrations.services.connecting import live
from integrations.services.sync.engine import work_through_queue
from integrations.services.team import data_sets, keys
from tests.plugins import TOKEN, AsyncRemote, Remote, scripted_source

# Nothing uses Django's permissions, which it would make again after every test.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


class AsgiTransport(httpx.BaseTransport):
    """The real ASGI application, on the process's own loop."""

    def handle_request(self, request):
        from project.asgi import application

        async def exchange():
            response = await httpx.ASGITransport(application).handle_async_request(request)
            content = b"".join([chunk async for chunk in response.stream])
            return httpx.Response(response.status_code, headers=response.headers, content=content)

        request.read()
        return loop.run(exchange())


def client_for(key, under=""):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    base = f"http://testserver/api/v1/{under}"
    return httpx.Client(transport=AsgiTransport(), base_url=base, headers=headers)


class Space:
    """A data set, driven over REST with one person's key."""

    def __init__(self, user, slug):
        self.user, self.slug = user, slug
        self.key = keys.issue(user)[1]
        self.api = self.client(self.key)

    @property
    def access(self):
        return access.enter(access.Caller(user=self.user), self.slug)

    def client(self, key):
        return client_for(key, f"data-sets/{self.slug}/")

    def connect(self, integration, name="", **config):
        body = {"integration": integration, "name": name, "config": config}
        response = self.api.post("connections/", json=body)
        assert response.status_code == 201, response.text
        return response.json()

    def edit(self, connection, **body):
        return self.api.patch(f"connections/{connection['id']}/", json=body)

    def verify(self, connection, **body):
        return self.api.post(f"connections/{connection['id']}/verify/", json=body)

    def sync(self, connection, **body):
        """Do the worker's part here, and give the finished run."""
        response = self.api.post(f"connections/{connection['id']}/sync/", json=body)
        assert response.status_code == 202, response.text
        work_through_queue()
        return self.api.get(f"runs/{response.json()['id']}/").json()

    def records(self, **query):
        found = self.api.get("records/", params={"limit": 1000, **query}).json()["results"]
        return {record["external_id"]: record for record in found}

    def agent(self, access="all", name="Assistant"):
        """A client with a new agent's key. It has the agent's `id` and `key` too."""
        created = self.api.post("agents/", json={"name": name, "access": access}).json()
        client = self.client(created["key"])
        client.id, client.key = created["id"], created["key"]
        return client

    def grant(self, agent, **body):
        return self.api.post(f"agents/{agent.id}/grants/", json=body)

    def decide(self, call, decision, **body):
        return self.api.post(f"calls/{call['id']}/{decision}/", json=body)

    def call(self, agent, path, /, **arguments):
        """How an agent's call ended, approved if it had to be."""
        made = agent.post(path, json=arguments).json()
        return self.decide(made, "approve").json() if made.get("status") == "pending" else made

    def member(self, role):
        """This data set as a new person with that role sees it."""
        user = User.objects.create_user(f"{role}-{User.objects.count()}")
        if role:
            data_sets.set_role(self.access, role, user=user.username)
        return Space(user, self.slug)


@pytest.fixture
def space(transactional_db):
    root = User.objects.create_superuser("root")
    yield Space(root, data_sets.create(access.Caller(user=root), "Handbook").slug)
    audit.flush()
    loop.run(live.close_all())


_read_once = cache(entry_of)


def _entry_of(cls, manager):
    """Reading the shipped integrations again for each test would add minutes."""
    is_shipped = cls.__module__.startswith("integrations.vendors")
    return (_read_once if is_shipped else entry_of)(cls, manager)


@pytest.fixture
def register(settings, monkeypatch):
    """Register classes, modules' names or dotted paths for one test."""
    module = types.ModuleType("registered")
    monkeypatch.setitem(sys.modules, "registered", module)
    monkeypatch.setattr("integrations.registry.entry_of", _entry_of)

    def add(*plugins):
        for plugin in plugins:
            if not isinstance(plugin, str):
                setattr(module, f"c{id(plugin)}", plugin)
                plugin = f"registered.c{id(plugin)}"
            settings.CATALOG_INTEGRATION_PLUGINS = [*settings.CATALOG_INTEGRATION_PLUGINS, plugin]
        registry.cache_clear()
        return registry()

    yield add
    registry.cache_clear()


@pytest.fixture
def script(register):
    """The registered class of the source "scripted". Set its `listing`."""
    register(scripted := scripted_source())
    return scripted


@pytest.fixture
def remote(space, register, upstream):
    """A connection with the tools `remote_read` and `remote_write`."""
    register(Remote, AsyncRemote)
    upstream.routes |= {"/write": {"stored": True}, "/data": [1]}
    return space.connect("remote", base_url=upstream.url, api_token=TOKEN)


@pytest.fixture
def agent(space):
    return space.agent()
