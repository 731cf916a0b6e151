"""What agents and people do meanwhile, and what they were told."""

import random
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx

from tests.system.steps import HARBOUR, connect, create_data_set, ok

from .cluster import PATIENCE_SECONDS


@dataclass
class Payment:
    # "allow" needs no approval, and "leave" never gets one.
    decision: str
    call_id: str = ""
    # The last status that Tidegate gave for it.
    told: str = ""


class Traffic:
    def __init__(self, cluster, upstream, browser, seed):
        self._accounts, self._browser, self._seed = upstream.accounts, browser, seed
        self._webs = [web.client(cluster.webs[0].admin_key()) for web in cluster.webs]
        self._done = threading.Event()
        self.payments, self.counts = {}, Counter()
        api = self._webs[0]
        create_data_set(api)
        self.connections = {}
        for account in self._accounts:
            config = {"base_url": f"{upstream.url}/{account.name}", "client_id": "tidegate"}
            self.connections[account.name] = connect(api, "account", config, account.name)["id"]
        self._asker = ok(api.post(f"{HARBOUR}/agents/", json={"name": "Asker", "access": "all"}))
        self._payer = ok(api.post(f"{HARBOUR}/agents/", json={"name": "Payer"}))
        for id in self.connections.values():
            grant = {"connection": id, "tools": {"pay": "allow"}, "exceptions": {"pay": "A test."}}
            ok(api.post(f"{HARBOUR}/agents/{self._payer['id']}/grants/", json=grant))

    def ask(self, method, path, agent=None, headers=None, **options):
        """As a client behind a load balancer would: again, on either host, until one answers."""
        headers = (headers or {}) | ({"Authorization": f"Bearer {agent['key']}"} if agent else {})
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                web = random.choice(self._webs)
                response = web.request(method, f"{HARBOUR}/{path}", headers=headers, **options)
                if response.status_code < 500:
                    return response
            self.counts["repeated requests"] += 1
            time.sleep(0.2)
        raise TimeoutError(f"No host answered {method} {path}")

    def listed(self, path, **query):
        page = ok(self.ask("GET", path, params={"limit": 1000, **query}))
        yield from page["results"]
        while page["next"]:
            page = ok(self.ask("GET", path, params=httpx.URL(page["next"]).params))
            yield from page["results"]

    def press_connect(self):
        """On each connection that asks for it. Gives whether any did."""
        asking = [c for c in self.listed("connections/") if c["status"] == "needs_authorization"]
        for connection in asking:
            started = ok(self.ask("POST", f"connections/{connection['id']}/oauth/start/"))
            with suppress(httpx.TransportError):
                self._browser.get(started["url"])
        return bool(asking)

    def ping(self, name):
        return self.ask("POST", f"tools/{name}_ping/", self._asker, json={}).json().get("status")

    def sync(self, name, *, full=False):
        return self.ask("POST", f"connections/{self.connections[name]}/sync/", json={"full": full})

    @contextmanager
    def flowing(self):
        paces = [(self._change, 0.05), (self._sync, 0.4), (self._reconnect, 3)]
        paces += [(self._read, 0.2), (self._pay, 0.4)] * 3
        with ThreadPoolExecutor(len(paces)) as threads:
            loops = [threads.submit(self._repeat, n, *pace) for n, pace in enumerate(paces)]
            try:
                yield
            finally:
                self._done.set()
            for loop in loops:
                loop.result()

    def _repeat(self, number, step, pause):
        chance = random.Random(f"{self._seed}/{number}")
        while not self._done.wait(pause):
            step(chance.choice(self._accounts), chance)

    def _change(self, account, chance):
        account.change(chance)

    def _sync(self, account, chance):
        # A full listing would mend a lost record, so most accounts never get one.
        self.sync(account.name, full=account is self._accounts[0] and chance.random() < 0.5)

    def _reconnect(self, account, chance):
        self.press_connect()

    def _read(self, account, chance):
        self.counts["reads"] += self.ping(account.name) == "succeeded"

    def _pay(self, account, chance):
        decision = chance.choice(["allow", "approve", "approve", "approve", "deny", "leave"])
        reference = uuid.uuid4().hex
        payment = self.payments[reference] = Payment(decision)
        response = self.ask(
            "POST",
            f"tools/{account.name}_pay/",
            self._payer if decision == "allow" else self._asker,
            {"Idempotency-Key": reference},
            json={"reference": reference},
        )
        if not response.is_success:
            return
        payment.call_id, payment.told = response.json()["id"], response.json()["status"]
        if decision in ("approve", "deny"):
            path = f"calls/{payment.call_id}/{decision}/"
            with ThreadPoolExecutor(2) as threads:  # A double click.
                for response in threads.map(self.ask, ["POST"] * 2, [path] * 2):
                    if response.is_success:
                        payment.told = response.json()["status"]
