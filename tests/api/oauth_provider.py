"""A scripted OAuth provider whose refresh tokens work once, and the steps of connecting to it."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from integrations.models import Connection
from integrations.services.connecting.stored import values_of
from tests.servers.scripted import Reply
from tests.web.client import Browser


class Provider:
    def __init__(self, server):
        self.server, self.issued, self.lifetime, self.forms = server, 0, 3600, []
        self.valid = None
        server.routes |= {"/token": self.token, "/me": self.me, "/token/revocation": {}}

    def token(self, seen):
        self.forms.append(form := dict(parse_qsl(seen.body.decode())))
        if (
            form.get("refresh_token", f"refresh-token-{self.issued}")
            != f"refresh-token-{self.issued}"
        ):
            return Reply({"error": "invalid_grant"}, 400)
        self.issued += 1
        self.valid = f"access-token-{self.issued}"
        refresh = f"refresh-token-{self.issued}"
        return {"access_token": self.valid, "refresh_token": refresh, "expires_in": self.lifetime}

    def me(self, seen):
        given = seen.headers.get("authorization")
        return {"sent": given} if given == f"Bearer {self.valid}" else Reply(status=401)


def start(space, connection):
    url = space.api.post(f"connections/{connection['id']}/oauth/start/").json()["url"]
    return dict(parse_qsl(urlsplit(url).query))


def come_back(space, asked, **query):
    query = {"state": asked["state"], **(query or {"code": "the-one-time-code"})}
    return Browser(space.user).get(f"/oauth/callback/?{urlencode(query)}", follow=True)


def add(space, provider, integration="guarded"):
    credentials = {"client_id": "my app", "client_secret": "client/secret"}
    return space.connect(integration, base_url=provider.server.url, **credentials)


def connect(space, provider, integration="guarded"):
    connection = add(space, provider, integration)
    assert "is connected" in come_back(space, start(space, connection)).text
    return connection


def call(space, me="me"):
    return space.api.post(f"tools/guarded_{me}/").json()


def saved():
    return values_of(Connection.objects.get())
