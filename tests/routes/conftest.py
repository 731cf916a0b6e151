import httpx
import pytest
from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection as database
from django.db import transaction
from django.test import Client

from integrations.services.access import Caller, enter
from integrations.services.calling import audit
from integrations.services.team import data_sets, keys, passwords
from tests.furnished import PLUGINS, furnish
from tests.host import AsgiTransport
from tests.routes.table import PAGES, PERSON

CSRF_TOKEN = "x" * 32
PAGE_PATHS = {page.path for page in PAGES}
TABLES = [
    (meta.db_table, ", ".join(f'"{f.column}"' for f in meta.fields if f.name != "last_used_at"))
    for meta in (model._meta for model in apps.get_models(include_auto_created=True))
]


class Site:
    """Two furnished data sets, and each kind of caller, in front of the real ASGI application."""

    def __init__(self, root, upstream):
        self.ids = furnish(root, "Harbour", upstream)
        self.foreign = furnish(root, "Elsewhere", upstream)
        self.keys = {"agent": self.ids["agent_key"], "other agent": self.foreign["agent_key"]}
        self.sessions, self.own_keys = {}, {}
        for who in sorted(PERSON):
            self._add(who, root)
        person = User.objects.get(pk=self.ids["person"])
        self.ids["group"] = person.groups.create(name="Crew").pk
        link = passwords.new_reset_link(Caller(user=root), person)
        self.ids["reset"] = link.partition("/reset/")[2].strip("/")
        self._start = self.rows()

    def _add(self, who, root):
        user = root if who == "superuser" else User.objects.create_user(who)
        if who != "superuser":
            # An outsider here is an admin elsewhere, which must give them nothing here.
            ids, role = (self.foreign, "admin") if who == "outsider" else (self.ids, who)
            data_sets.set_role(enter(Caller(user=root), ids["slug"]), role, user=who)
        row, self.keys[who] = keys.issue(user)
        self.own_keys[who] = row.pk
        (browser := Client()).force_login(user)
        self.sessions[who] = browser.session.session_key

    def ask(self, who, route, method=None, **ids):
        """A person signs in for pages and sends a key elsewhere. An agent has only its key."""
        ids = self.ids | {"own_key": self.own_keys.get(who, self.ids["own_key"])} | ids
        method, is_page = method or route.method, route.path in PAGE_PATHS
        headers = {"Accept": "application/json, */*", "X-CSRFToken": CSRF_TOKEN}
        headers["Cookie"] = f"{settings.CSRF_COOKIE_NAME}={CSRF_TOKEN}"
        if is_page and who in self.sessions:
            headers["Cookie"] += f"; {settings.SESSION_COOKIE_NAME}={self.sessions[who]}"
        elif who in self.keys:
            headers["Authorization"] = f"Bearer {self.keys[who]}"
        body = {} if method == "GET" else {"data" if is_page else "json": route.body or {}}
        url = f"http://testserver{route.path.format(**ids)}"
        reply = AsgiTransport().handle_request(httpx.Request(method, url, headers=headers, **body))
        reply.read()
        return reply

    def rows(self):
        """All that is stored, by table, except when each key was last used."""
        audit.flush()
        found = {}
        with database.cursor() as cursor:
            for table, columns in TABLES:
                cursor.execute(f"SELECT {columns} FROM {table} ORDER BY 1")
                found[table, columns] = cursor.fetchall()
        return found

    def put_back(self):
        """Undo every change since the start. Gives the tables that had changed."""
        changed = []
        # Again, because a trigger may write to a table that was already put back.
        while differing := [key for key, rows in self.rows().items() if rows != self._start[key]]:
            changed += [table for table, _ in differing]
            assert len(changed) < 200, differing
            with transaction.atomic(), database.cursor() as cursor:
                for table, columns in differing:
                    marks = ", ".join(["%s"] * (columns.count(",") + 1))
                    cursor.execute(f"DELETE FROM {table}")
                    for row in self._start[table, columns]:
                        cursor.execute(f"INSERT INTO {table} ({columns}) VALUES ({marks})", row)
        return changed


@pytest.fixture
def site(space, register, upstream):
    register(*PLUGINS)
    return Site(space.user, upstream)
