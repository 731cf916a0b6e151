"""What a person does with a running Tidegate, and ways to look at it from outside."""

import re
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import psycopg

from tests.servers.processes import require, wait_until

ROOT = Path(__file__).resolve().parents[2]
HARBOUR = "data-sets/harbour"


def ok(response):
    assert response.is_success, response.text
    return response.json()


def create_data_set(api):
    assert ok(api.post("data-sets/", json={"name": "Harbour"}))["slug"] == "harbour"


def connect(api, integration, config, name=""):
    body = {"integration": integration, "config": config, "name": name}
    return ok(api.post(f"{HARBOUR}/connections/", json=body))


def runs_of(api, connection):
    return ok(api.get(f"{HARBOUR}/runs/", params={"connection": connection["id"]}))["results"]


def finished_run(api, connection):
    """Wait for the connection's newest run."""

    def if_finished():
        run = runs_of(api, connection)[0]
        return run["finished_at"] and run

    return wait_until(if_finished, 180, "the run to finish")


def do_main_job(tidegate, wiki):
    """Connect and sync a wiki, then search it as an agent. Gives the source."""
    with tidegate.client() as api:
        create_data_set(api)
        source = connect(api, "mediawiki_source", wiki.settings(), "Source")
        publisher = connect(api, "mediawiki_publisher", wiki.settings(), "Publisher")
        run = finished_run(api, source)
        assert (run["status"], run["added"]) == ("succeeded", len(wiki.titles())), run
        found = ok(api.get(f"{HARBOUR}/records/", params={"q": "paraffin"}))["results"]
        assert [record["title"] for record in found] == ["Lighthouse keeping"]
        key = ok(api.post(f"{HARBOUR}/agents/", json={"name": "Pilot", "access": "all"}))["key"]
    with tidegate.client(key) as agent:
        resolved = f"{HARBOUR}/resolve/document-publisher/"
        assert ok(agent.get(resolved))["id"] == publisher["id"]
        call = ok(agent.post(f"{resolved}search/", json={"query": "paraffin"}))
        assert call["status"] == "succeeded", call
        assert [page["title"] for page in call["result"]] == ["Lighthouse keeping"]
    return source


@contextmanager
def browser(tidegate):
    with httpx.Client(
        base_url=tidegate.url, trust_env=False, follow_redirects=True, timeout=60
    ) as client:
        yield client


def submit(client, url, **fields):
    form = client.get(url)
    assert form.status_code == 200, form.text
    return client.post(url, data={"csrfmiddlewaretoken": client.cookies["tidegate_csrf"], **fields})


@contextmanager
def signed_in(tidegate):
    tidegate.admin_key()
    with browser(tidegate) as client:
        home = submit(client, "/login/", username=tidegate.username, password=tidegate.password)
        assert home.url.path != "/login/", home.text
        yield client


def every_page(client):
    """Follow each local link and asset from the home page. Gives the responses by path."""
    pages, waiting = {}, ["/"]
    while waiting:
        if (path := waiting.pop()) not in pages:
            page = pages[path] = client.get(path)
            assert page.status_code == 200, f"{path} answered {page.status_code}"
            if page.headers["content-type"].startswith("text/html"):
                waiting += re.findall(r'(?:href|src)="(/[^/"?#][^"?#]*)', page.text)
    return pages


def worker_is_alive(tidegate):
    return httpx.get(f"{tidegate.url}/healthz", trust_env=False).json()["worker"]


def children_of(process):
    found = subprocess.run([require("pgrep"), "-P", str(process.pid)], capture_output=True)
    return [int(pid) for pid in found.stdout.split()]


def is_running(pid):
    found = subprocess.run([require("ps"), "-o", "stat=", "-p", str(pid)], capture_output=True)
    return found.stdout.strip()[:1] not in (b"", b"Z")


def query(tidegate, statement, file="tidegate.sqlite3"):
    if url := tidegate.env.get("TIDEGATE_DATABASE_URL"):
        with psycopg.connect(url) as database:
            cursor = database.execute(statement)
            return cursor.fetchall() if cursor.description else []
    with closing(sqlite3.connect(tidegate.data_dir / file, timeout=30)) as database, database:
        return database.execute(statement).fetchall()
