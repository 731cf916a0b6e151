"""A real MediaWiki on SQLite and PHP's own web server, filled with generated pages."""

import os
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

import httpx
import pytest

from tests.servers.processes import answers, free_port, missing, require, running, wait_until
from tests.servers.scripted import Reply

HOME = Path(os.environ.get("TESTS_MEDIAWIKI_HOME", "/usr/share/mediawiki"))
BOT_PASSWORD = "0123456789abcdefghijklmnopqrstuv"
EDITING = "basic,highvolume,editpage,createeditmovepage,delete"

SETTINGS = """
$wgPingback = false;
$wgUseInstantCommons = false;
$wgEnableEmail = false;
$wgCacheDirectory = __DIR__ . '/cache';
$wgDebugLogGroups = [];
$wgDBerrorLog = false;
$wgJobRunRate = 0;
$wgPasswordAttemptThrottle = [];
// Hashing at full strength would be most of the time that a login takes.
$wgPasswordConfig['pbkdf2']['cost'] = '10';
"""

LIGHTHOUSE = """{{Notice|Trim the wick at dusk.}}
A '''keeper''' tends the lamp and writes up the [[Tide tables|tide tables]].

== Duties ==
* Polish the lens
* Wind the clockwork

== Watches ==
{| class="wikitable"
! Watch !! Starts
|-
| First || 20:00
|-
| Middle || 00:00
|}

== Fog ==
Sound the horn twice a minute.

== Supplies ==
Paraffin comes by boat.

[[Category:Coast]]"""

ODD_TITLES = ["Åland ferries", "灯台", "Q&A: 100% + more?", 'The "Gull\'s" nest', "Pier/North"]

FEATURED = {
    "Template:Notice": '<div class="notice">Notice: {{{1}}}</div>',
    "Lighthouse keeping": LIGHTHOUSE,
    "Lighthouses": "#REDIRECT [[Lighthouse keeping]]",
    "Tide tables": "High water comes about fifty minutes later each day.\n[[Category:Coast]]",
    "Help:Mooring": "Make fast with a round turn and two half hitches.\n[[Category:Coast]]",
    "Help:Signals": "Three short blasts mean that the engines are going astern.",
    "Category:Coast": "Pages about the shore.",
} | {title: f"This page is called {title}." for title in ODD_TITLES}


def harbour_logs(count):
    cargoes = ["timber", "salt", "herring", "wool", "slate", "barley", "rope"]
    return {
        f"Harbour log {number:03}": (
            f"{{{{Notice|Entry {number}.}}}}\n== Arrivals ==\n"
            f"A ship brought '''{cargoes[number % 7]}''' to berth {number % 12 + 1}.\n"
            "[[Category:Logs]]"
        )
        for number in range(1, count + 1)
    }


class Wiki:
    """`username` and `bot_password` may edit and delete; `reader`, with that password, may not."""

    username = "Admin@tidegate"
    reader = "Admin@reader"
    bot_password = BOT_PASSWORD

    def __init__(self, folder, url):
        self.folder = folder
        self.url = url
        self.page_count = 0
        self.environment = os.environ | {"MW_CONFIG_FILE": str(folder / "LocalSettings.php")}
        self.client = httpx.Client(base_url=url, trust_env=False, timeout=60)
        self._token = None

    def maintain(self, script, *arguments, environment=None):
        command = [require("php"), HOME / "maintenance" / f"{script}.php", *arguments]
        done = subprocess.run(
            command, env=environment or self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def add_bot(self, name, grants):
        self.maintain(
            "createBotPassword", "--appid", name, "--grants", grants, "Admin", BOT_PASSWORD
        )

    def load(self, pages):
        """Import pages by title. They leave no trace in recent changes."""
        entries = "".join(
            f"<page><title>{escape(title)}</title><revision>"
            "<timestamp>2024-05-01T12:00:00Z</timestamp>"
            "<contributor><username>Admin</username></contributor>"
            f"<text>{escape(text)}</text></revision></page>"
            for title, text in pages.items()
        )
        dump = self.folder / "pages.xml"
        dump.write_text(f'<mediawiki version="0.11">{entries}</mediawiki>', encoding="utf-8")
        self.maintain("importDump", "--quiet", "--username-prefix=", dump)

    def api(self, **parameters):
        reply = self.client.post(
            "/api.php", data={"format": "json", "formatversion": 2} | parameters
        ).json()
        assert "error" not in reply, reply
        return reply

    def log_in(self):
        """Under a bot password of its own, so that it shares nothing with the code under test."""
        token = self.api(action="query", meta="tokens", type="login")["query"]["tokens"]
        self.api(
            action="login",
            lgname="Admin@tests",
            lgpassword=BOT_PASSWORD,
            lgtoken=token["logintoken"],
        )
        self._token = self.api(action="query", meta="tokens")["query"]["tokens"]["csrftoken"]

    def write(self, action, **parameters):
        return self.api(action=action, token=self._token, **parameters)[action]

    def edit(self, title, text):
        """Create or replace a page, and return its id."""
        return self.write("edit", title=title, text=text)["pageid"]

    def move(self, title, to, redirect=True):
        self.write("move", **{"from": title, "to": to}, **({} if redirect else {"noredirect": 1}))

    def delete(self, title):
        self.write("delete", title=title)

    def restore(self, title):
        self.write("undelete", title=title)

    def protect(self, title):
        self.write("protect", title=title, protections="edit=sysop")

    def end_sessions(self):
        with closing(sqlite3.connect(self.folder / "db" / "wikicache.sqlite")) as cache, cache:
            cache.execute("delete from objectcache where keyname like '%MWSession%'")
        self.client.cookies.clear()
        self.log_in()

    def now(self):
        return self.api(action="query", curtimestamp=1)["curtimestamp"]

    def let_a_second_pass(self):
        """The wiki's timestamps are whole seconds."""
        before = self.now()
        wait_until(lambda: self.now() > before)

    def settings(self, **others):
        return {"url": self.url, "username": self.username, "password": self.bot_password} | others

    def run_jobs(self):
        self.maintain("runJobs", "--quiet")

    def source(self, title):
        """A page's wikitext, or None if there is no such page."""
        [page] = self.api(
            action="query", titles=title, prop="revisions", rvprop="content", rvslots="main"
        )["query"]["pages"]
        return None if page.get("missing") else page["revisions"][0]["slots"]["main"]["content"]

    def titles(self):
        """The pages of the main namespace that are not redirects."""
        listing = self.api(
            action="query", list="allpages", apfilterredir="nonredirects", aplimit="max"
        )
        return [page["title"] for page in listing["query"]["allpages"]]


@contextmanager
def running_wiki(folder, pages, settings=""):
    """Install and serve a wiki that holds `pages` and "Main Page". `settings` is PHP."""
    php = require("php")
    if not (HOME / "api.php").exists():
        missing("mediawiki")
    address = f"127.0.0.1:{free_port()}"
    wiki = Wiki(folder, f"http://{address}")
    wiki.maintain(
        "install",
        *("--dbtype", "sqlite", "--dbpath", folder / "db", "--confpath", folder),
        *("--server", wiki.url, "--scriptpath", "", "--pass", "throwaway-admin-pw"),
        *("Harbour Wiki", "Admin"),
        environment=os.environ,
    )
    with (folder / "LocalSettings.php").open("a") as file:
        file.write(SETTINGS + settings)
    wiki.add_bot("tidegate", EDITING)
    wiki.add_bot("reader", "basic")
    wiki.add_bot("tests", f"{EDITING},editprotected,protect")
    if pages:
        wiki.load(pages)
    with (
        running(
            [php, "-d", "opcache.enable_cli=1", "-S", address, "-t", HOME],
            folder / "server.log",
            lambda: answers(f"{wiki.url}/api.php?action=query&format=json"),
            env=wiki.environment | {"PHP_CLI_SERVER_WORKERS": "4"},
        ),
        wiki.client,
    ):
        wiki.log_in()
        wiki.page_count = len(wiki.titles())
        yield wiki


@pytest.fixture(scope="session")
def wiki(tmp_path_factory):
    """300 pages in the main namespace. A test that changes them must put them back."""
    with running_wiki(tmp_path_factory.mktemp("wiki"), FEATURED | harbour_logs(292)) as server:
        yield server


@pytest.fixture(scope="session")
def private_wiki(tmp_path_factory):
    """A small wiki that only accounts may read, and that tests are free to change."""
    settings = "$wgGroupPermissions['*']['read'] = $wgGroupPermissions['*']['edit'] = false;"
    with running_wiki(tmp_path_factory.mktemp("private-wiki"), FEATURED, settings) as server:
        yield server


@pytest.fixture
def wiki_relay(upstream, private_wiki):
    """Passes API requests on to `private_wiki`, unless `intercept(parameters, pass_on)` replies.

    `asked` holds the parameters of each request.
    """

    def answer(seen):
        parameters = seen.query | dict(parse_qsl(seen.body.decode()))
        upstream.asked.append(parameters)

        def pass_on():
            reply = httpx.request(
                seen.method,
                f"{private_wiki.url}/api.php",
                params=seen.query,
                content=seen.body,
                headers={name: seen.headers.get(name, "") for name in ("cookie", "content-type")},
                trust_env=False,
                verify=False,  # There is no TLS here, and loading authorities is slow.
                timeout=60,
            )
            kept = ("set-cookie", "mediawiki-api-error")
            headers = {name: reply.headers[name] for name in kept if name in reply.headers}
            return Reply(reply.json(), reply.status_code, headers)

        return upstream.intercept(parameters, pass_on) or pass_on()

    upstream.asked = []
    upstream.intercept = lambda parameters, pass_on: None
    upstream.routes["/api.php"] = answer
    upstream.settings = private_wiki.settings(url=upstream.url)
    return upstream
