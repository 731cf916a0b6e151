"""The other system: accounts with changing items, payments and tokens, and a ledger of each."""

import secrets
import threading
import time
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import parse_qsl, urlencode

from tests.servers.scripted import Reply

ACCESS_SECONDS = 8
GRACE_SECONDS = 30
PAGE_SIZE = 25
LATENCY_SECONDS = 0.03


@dataclass(frozen=True)
class Event:
    """When something was asked for, and by which process."""

    pid: int
    at: float = field(default_factory=time.monotonic)


@dataclass
class Grant:
    """One sign-in. Each refresh token works once, and a spent one ends the whole grant.

    Within `grace` seconds, though, the last spent token gives the same reply again.
    """

    grace: float
    reply: dict = field(default_factory=dict)
    spent: str = ""
    rotation: Event | None = None
    rotations: int = 0
    repeats: int = 0
    is_revoked: bool = False
    # Whether the newest access token was ever presented, which proves that it had arrived.
    was_used: bool = False

    def refresh(self, token, pid):
        if self.is_revoked:
            return None
        if token == self.reply["refresh_token"]:
            self.spent, self.rotation, self.rotations = token, Event(pid), self.rotations + 1
            return self.issue()
        if token == self.spent and time.monotonic() - self.rotation.at < self.grace:
            self.repeats += 1
            return self.reply
        self.is_revoked = True
        return None

    def issue(self):
        tokens = {name: secrets.token_hex(16) for name in ("access_token", "refresh_token")}
        self.reply, self.was_used = tokens | {"expires_in": ACCESS_SECONDS}, False
        return self.reply


class Account:
    def __init__(self, name, grace):
        self.name, self.grace = name, grace
        self.grants = []
        self.payments = []
        # The latest change of each item, oldest first. One with no text is a deletion.
        self._changes = {}
        self._number = 0
        self._access = {}
        self.lock = threading.RLock()

    @property
    def items(self):
        with self.lock:
            return {id: change["text"] for id, change in self._changes.items() if change["text"]}

    def change(self, random):
        """Add, edit or delete an item. Each text holds a word that no other does."""
        with self.lock:
            self._number += 1
            id, text = f"item-{self._number}", f"{self.name}x{self._number}x"
            if self._number > 50 and (chance := random.random()) < 0.4:
                id, text = random.choice(list(self._changes)), text if chance > 0.08 else ""
            self._changes.pop(id, None)
            self._changes[id] = {"id": id, "text": text, "number": self._number}

    def authorize(self, request):
        answer = urlencode({"code": "granted", "state": request.query["state"]})
        return Reply(status=302, headers={"Location": f"{request.query['redirect_uri']}?{answer}"})

    def token(self, request):
        form = dict(parse_qsl(request.body.decode()))
        if form["grant_type"] == "authorization_code":
            self.grants.append(grant := Grant(self.grace))
            reply = grant.issue()
        else:
            grant = self.grants[-1]
            reply = grant.refresh(form["refresh_token"], int(request.query["pid"]))
        if reply is None:
            return Reply({"error": "invalid_grant"}, 400)
        self._access[reply["access_token"]] = (grant, time.monotonic() + ACCESS_SECONDS)
        return reply

    def admits(self, request):
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        grant, ends_at = self._access.get(token, (None, 0))
        if grant and token == grant.reply["access_token"]:
            grant.was_used = True
        return time.monotonic() < ends_at and not grant.is_revoked

    def changes(self, request):
        after = int(request.query["after"])
        return {"changes": [c for c in self._changes.values() if c["number"] > after][:PAGE_SIZE]}

    def ping(self, request):
        return {"account": self.name}

    def pay(self, request):
        self.payments.append((request.query["reference"], Event(int(request.query["pid"]))))
        return {"paid": request.query["reference"]}


class Upstream:
    """Two in three accounts have a provider with a grace period. The others' has none."""

    def __init__(self, server, accounts):
        self.url = server.url
        self.accounts = [
            Account(f"strict{n}", 0) if n % 3 == 2 else Account(f"lenient{n}", GRACE_SECONDS)
            for n in range(accounts)
        ]
        # Called once a request has taken effect, and before its reply is sent.
        self.before_reply = lambda action, account, pid: None
        for account in self.accounts:
            for action in ("authorize", "token", "changes", "ping", "pay"):
                server.routes[f"/{account.name}/{action}"] = partial(self._answer, account, action)

    def _answer(self, account, action, request):
        with account.lock:
            if action not in ("authorize", "token") and not account.admits(request):
                return Reply({"error": "invalid_token"}, 401)
            reply = getattr(account, action)(request)
        if not isinstance(reply, Reply):
            self.before_reply(action, account, int(request.query["pid"]))
        time.sleep(LATENCY_SECONDS)
        return reply
