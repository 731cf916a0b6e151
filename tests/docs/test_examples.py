"""Every example of the manual, taken from its page and tried against one real server.

Shell and Python examples run as they are, and JSON with an `integration` is posted as a
connection. One that needs more has a check below. Any other fails, unless it is in `NOT_RUN`.
"""

import json
import re
import shlex
import shutil
import sys
import textwrap

import httpx
import pytest

from tests.docs import shell
from tests.docs.pages import PAGES, Example, examples
from tests.docs.reader import HANDBOOK, new_reader
from tests.servers.processes import require
from tests.servers.tidegate import Tidegate
from tests.system.steps import ok

# An example is named by its page and some of its words.
NOT_RUN = {
    ("docs/install.md", "proxy_pass"): "It needs nginx.",
    ("docs/notifications.md", "new findings"): "It shows a message, and is nothing to type.",
    ("docs/tutorial.md", "```python"): "The pieces make one module, which test_tutorial.py runs.",
}
CHECKS = {}
SET_UP = ("docs/api.md", "api() {")


def checks(page, words):
    return lambda check: CHECKS.setdefault((page, words), check)


def is_named(example, page, words):
    return example.page == page and words in f"```{example.language}\n{example.text}"


def the_example(page, words):
    [found] = [example for example in examples(page) if is_named(example, page, words)]
    return found.text


def check_for(example):
    if any(is_named(example, *name) for name in NOT_RUN):
        return lambda reader, text: None
    for name, check in CHECKS.items():
        if is_named(example, *name):
            return check
    if example.language == "json" and '"integration":' in example.text:
        return save_connection
    usual = {"sh": shell.run, "python": run_python}
    assert example.language in usual, f"Check {example}, or list it with a reason."
    return usual[example.language]


@pytest.fixture(scope="module")
def installed(tmp_path_factory, private_wiki):
    require("curl")
    with new_reader(tmp_path_factory.mktemp("manual"), private_wiki) as reader:
        reader.first_replies = shell.replies(shell.run(reader, the_example(*SET_UP)))
        source = reader.connect("mediawiki_source", "Pages", **private_wiki.settings())
        reader.own["CONNECTION_ID"] = source["id"]
        reader.run("tidegate", "sync", "handbook")
        yield reader


@pytest.fixture
def reader(installed):
    """Each page starts with the agent's first key, and with nothing that waits."""
    [agent] = [reply for reply in installed.first_replies if "key" in reply]
    installed.use_key(agent["key"])
    for call in installed.pending_calls():
        installed.post(f"calls/{call['id']}/deny/")
    return installed


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_the_examples_work_in_their_order(reader, page):
    for example in examples(page):
        print(example)  # So that a failure says which.
        check_for(example)(reader, example.text)


def test_nothing_is_listed_that_the_manual_no_longer_has():
    every = [example for page in PAGES for example in examples(page)]
    typed = [line for each in every if each.language == "sh" for line in shell.commands(each.text)]

    assert [n for n in [*NOT_RUN, *CHECKS] if not any(is_named(e, *n) for e in every)] == []
    assert [p for p in shell.NOT_RUN if not any(re.match(p, line) for line in typed)] == []


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("toml", "a = 1", "list it with a reason"),
        ("json", '{"a": 1}', "list it with a reason"),
        ("sh", "systemctl start tidegate", "list it with a reason"),
        ("sh", "tidegate serve --prot 9000", "unrecognized arguments"),
        ("sh", "curl http://127.0.0.1:8000/api/v1/data-sets/", "Send an API key"),
        ("python", "print('https://unknown.invalid/')", "No server of these tests"),
        ("python", "import no_such_module", "No module named"),
        ("json", '{"integration": "json_api", "config": {"adress": ""}}', "no such field"),
    ],
)
def test_a_wrong_or_unknown_example_fails(reader, language, text, words):
    with pytest.raises(Exception, match=words):
        check_for(Example("docs/new.md", 1, language, text))(reader, text)


def run_python(reader, *pieces):
    script = reader.folder / "example.py"
    script.write_text(reader.fill_in("\n".join(map(textwrap.dedent, pieces))))
    return reader.run(sys.executable, script)


def save_connection(reader, text):
    saved = reader.post("connections/", **json.loads(reader.fill_in(text)))
    try:
        verified = reader.post(f"connections/{saved['id']}/verify/")
        assert verified["ok"], verified
    finally:
        reader.api.delete(f"{HANDBOOK}/connections/{saved['id']}/")


def titles(documents):
    return [document["title"] for document in documents]


# Calling


@checks(*SET_UP)
def from_nothing_to_a_call(reader, text):
    assert reader.first_replies[-1]["status"] == "succeeded"


@checks("docs/api.md", '"evidence"')
def outcome_of_a_call(reader, text):
    assert json.loads(text).keys() == reader.first_replies[-1].keys()


@checks("docs/api.md", "/publish/")
def a_write_waits(reader, text):
    [call] = shell.replies(shell.run(reader, text))
    assert (call["status"], reader.wiki.source("Tides")) == ("pending", None)
    reader.own["CALL_ID"] = call["id"]


@checks("docs/api.md", "/undo/")
def approval_and_undo(reader, text):
    approved, seen, _ = shell.replies(shell.run(reader, text))
    assert approved["id"] == seen["id"]
    assert (seen["status"], reader.wiki.source("Tides")) == ("succeeded", None)


@checks("docs/tutorial.md", "new-integration")
def a_new_package(reader, text):
    shell.run(reader, text, before="unset TIDEGATE_INTEGRATION_PLUGINS")  # Which has it already.
    assert (reader.folder / "tidegate-notes" / "tidegate_notes" / "__init__.py").exists()


@checks("docs/tutorial.md", "notes_find")
def the_tutorials_tool(reader, text):
    note = {"id": "n1", "title": "Tides", "text": "Twice a day."}
    reader.others.routes["/notes"] = {"notes": [note], "next": None}
    notes = reader.connect("notes", "Notes", base_url=reader.others.url, api_token="a-token")
    [call] = shell.replies(shell.run(reader, text))
    reader.api.delete(f"{HANDBOOK}/connections/{notes['id']}/")
    assert call["evidence"] == "Found 1 note(s)."


# MCP


def lists_tools(reader, url, headers):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    reply = ok(httpx.post(url, json=request, headers=headers, trust_env=False, timeout=60))
    assert "wiki_search" in [tool["name"] for tool in reply["result"]["tools"]]


@checks("docs/mcp.md", "claude mcp add")
def address_and_header(reader, text):
    *_, url, _, header = shlex.split(reader.fill_in(*shell.commands(text)))
    lists_tools(reader, url, dict([header.split(": ")]))


@checks("docs/mcp.md", "```json")
def client_settings(reader, text):
    settings = json.loads(reader.fill_in(text))
    [server] = (settings.get("servers") or settings["mcpServers"]).values()
    lists_tools(reader, server["url"], server["headers"])


@checks("docs/mcp.md", "asyncio.run")
def official_client(reader, text):
    start, run, end = text.rpartition("asyncio.run")
    write = textwrap.indent(the_example("docs/mcp.md", "idempotency-key"), " " * 8)
    assert "'status': 'succeeded'" in run_python(reader, start + write + run + end)


@checks("docs/mcp.md", "idempotency-key")
def write_inside_the_official_client(reader, text):
    assert [call["tool"] for call in reader.pending_calls()] == ["publish"]


# Python


@checks("docs/python-agents.md", "```python")
def python_agents(reader, text):
    """The page is one script, which runs when its last piece is reached."""
    pieces = [example.text for example in examples("docs/python-agents.md")]
    if text != pieces[-1]:
        return
    model_and_person = f"""
        import threading, time, httpx
        from langchain_core.language_models.fake_chat_models import FakeListChatModel

        class Model(FakeListChatModel):
            def bind_tools(self, tools, **options):
                return self

        def approve():
            api = httpx.Client(
                base_url="http://127.0.0.1:8000/api/v1/{HANDBOOK}/calls/",
                headers={{"Authorization": "Bearer YOUR_OWN_KEY"}},
                timeout=60,
            )
            while not (calls := api.get("", params={{"status": "pending"}}).json()["results"]):
                time.sleep(0.2)
            api.post(calls[0]["id"] + "/approve/")

        model = Model(responses=["At six."])
        threading.Thread(target=approve, daemon=True).start()
    """
    count = "print('Words:', tools[0].invoke({'title': 'Tide tables'}))"
    before = reader.wiki.source("Main Page")

    printed = run_python(reader, model_and_person, *pieces, count)

    assert reader.wiki.source("Main Page") == f"{before}\n\nHigh water is at six."
    reader.wiki.edit("Main Page", before)
    for words in ('"succeeded"', "At six.", f"Approve it at {reader.tidegate.url}/calls/"):
        assert words in printed
    assert re.search(r"Words: \D*9\b", printed)


@checks("docs/sdk.md", "class Paging")
def a_type_of_ones_own(reader, text):
    names = """
        from abc import abstractmethod
        from pydantic import BaseModel
        from integrations.sdk import BaseIntegration, tool
        from integrations.sdk.introspection import tools_of

        class Person(BaseModel): ...
        class PagerConfig(BaseModel): ...
    """
    assert run_python(reader, names, text, "print(*tools_of(AcmePager))") == "on_call\n"


@checks("docs/connections.md", "shown_when")
def a_field(reader, text):
    shown = "print(username.json_schema_extra['shown_when'])"
    assert "auth" in run_python(reader, "from pydantic import Field", text, shown)


@checks("docs/findings.md", "class AcmeUps")
def a_monitor(reader, text):
    observe = """
        import httpx
        from integrations.sdk.testing import build

        batteries = [{"name": "a", "charge": 5}, {"name": "b", "charge": None}]
        settings = {"url": "https://api.example.com"}
        ups = build(AcmeUps, settings, lambda request: httpx.Response(200, json=batteries))
        print(*(type(each).__name__ for _, check in ups.checks() for each in check()))
    """
    assert run_python(reader, text, observe) == "Record Condition Record Unobserved\n"


# Connections, records and search


@checks("docs/connections.md", '"references"')
def references(reader, text):
    reader.others.routes["/articles"] = [{"id": 7, "title": "Tides"}]
    save_connection(reader, text)
    sent = reader.others.seen[-1].headers
    assert sent["authorization"] == "Bearer token-from-a-file"
    assert sent["x-tenant"] == "harbour-office"


@checks("docs/integrations/json-api.md", '"subject": "Tides"')
def the_reply_of_an_api(reader, text):
    last = {"data": [], "next": None}
    reader.others.routes["/articles"] = lambda seen: (
        last if "after" in seen.query else json.loads(text)
    )


@checks("docs/integrations/json-api.md", '"items_path": "data"')
def settings_for_that_reply(reader, text):
    save_connection(reader, text)
    [record] = reader.post("connections/preview/", **json.loads(reader.fill_in(text)))["records"]
    assert (record["title"], record["text"]) == ("Tides", "Twice a day.")


@checks("docs/integrations/openapi.md", "userGetCurrent")
def an_openapi_document(reader, text):
    get = {"operationId": "userGetCurrent", "tags": ["user"], "responses": {}}
    document = {"swagger": "2.0", "basePath": "/api/v1", "paths": {"/user": {"get": get}}}
    reader.others.routes |= {"/swagger.v1.json": document, "/api/v1/user": {"login": "reader"}}
    save_connection(reader, text)


@checks("docs/search.md", "records/?q=")
def a_search(reader, text):
    [found] = shell.replies(shell.run(reader, text))
    assert titles(found["results"]) == ["Lighthouse keeping"]


@checks("docs/search.md", "/grants/")
def denying_records(reader, text):
    agent = reader.post("agents/", name="Visitor", access="all")
    reader.own["AGENT_ID"] = agent["id"]
    shell.run(reader, text)
    with reader.tidegate.client(agent["key"]) as api:
        assert ok(api.get(f"{HANDBOOK}/records/"))["results"] == []


@checks("docs/sync.md", '"cursor"')
def the_change_feed(reader, text):
    shown, real = json.loads(text), reader.get("changes/")
    assert shown.keys() == real.keys()
    assert all(change.keys() == real["results"][0].keys() for change in shown["results"])


# Operating


@checks("docs/backups.md", "tidegate restore")
def backup_and_restore(reader, text):
    empty = Tidegate(reader.folder / "empty").data_dir
    shutil.rmtree(empty, ignore_errors=True)
    empty.mkdir()
    shutil.copy(reader.tidegate.data_dir / "encryption.key", empty)
    restores_elsewhere = f"""tidegate() {{
        if [[ $1 != restore ]]; then command tidegate "$@"
        else TIDEGATE_DATA_DIR={shlex.quote(str(empty))} env -u TIDEGATE_DATABASE_URL tidegate "$@"
        fi
    }}"""
    shell.run(reader, text, before=restores_elsewhere)
    assert (empty / "tidegate.sqlite3").exists()


@checks("docs/people.md", "changepassword")
def a_new_password(reader, text):
    assert "changed" in shell.run(reader, text, input="another-throwaway-pw\n" * 2)


@checks("docs/operations.md", '"worker"')
def health(reader, text):
    real = reader.api.get(f"{reader.tidegate.url}/healthz").json()  # 503 on a busy machine.
    assert json.loads(text).keys() == real.keys()


@checks("docs/operations.md", "scrape_configs")
def prometheus_settings(reader, text):
    (reader.folder / "prometheus.yml").write_text(text)
    reader.run(require("promtool"), "check", "config", "--syntax-only", "prometheus.yml")


@checks("docs/operations.md", "default-src")
def content_policy(reader, text):
    sent = reader.api.get(f"{reader.tidegate.url}/login/").headers["content-security-policy"]
    assert text.split() == sent.split()
