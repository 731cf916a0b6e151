"""A user's own script, as a process beside a real Tidegate and a real wiki."""

import html
import re
import subprocess
import sys

import pytest

from tests.servers.processes import running, wait_until
from tests.servers.tidegate import Tidegate, running_tidegate
from tests.system.steps import HARBOUR, ROOT, connect, create_data_set, ok, signed_in

EXAMPLE = [sys.executable, ROOT / "examples" / "wiki_agent.py", "harbour", "Editor"]
WITHOUT_LANGCHAIN = """
import sys
sys.modules["langchain_core"] = None

from integrations.agents import AgentBuilder, AgentConfig
from integrations.sdk import DocumentPublisher

config = AgentConfig(data_set="harbour", agent="Editor")
wiki = config.integration_plugin_resolver().resolve(config.data_set_id, DocumentPublisher)
print(wiki.get("Lighthouse keeping").title)
AgentBuilder(config).build_tools()
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory, private_wiki):
    with (
        running_tidegate(tmp_path_factory.mktemp("scripts"), "--web-only") as server,
        server.client() as server.api,
    ):
        create_data_set(server.api)
        connect(server.api, "mediawiki_publisher", private_wiki.settings())
        ok(server.api.post(f"{HARBOUR}/agents/", json={"name": "Editor", "access": "all"}))
        yield server


def run(command, installation):
    options = {"env": installation.env, "cwd": installation.cwd, "timeout": 120}
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_the_example_edits_the_wiki_once_approved(server, private_wiki, tmp_path):
    title, log = "Tides for the example", tmp_path / "example.log"
    private_wiki.edit(title, "Low water is at noon.")
    command = [*EXAMPLE, title, "High water is at six."]

    with running(command, log, lambda: "approval_url" in log.read_text(), env=server.env) as agent:
        [call] = ok(server.api.get(f"{HARBOUR}/calls/", params={"status": "pending"}))["results"]
        assert private_wiki.source(title) == "Low water is at noon."
        ok(server.api.post(f"{HARBOUR}/calls/{call['id']}/approve/"))
        wait_until(lambda: agent.poll() is not None, 60, "the example to finish")

    assert (agent.returncode, f'Done. Published "{title}"' in log.read_text()) == (0, True)
    assert private_wiki.source(title) == "Low water is at noon.\n\nHigh water is at six."
    private_wiki.delete(title)


def test_the_example_names_the_connections_that_it_can_use(server):
    [connection] = ok(server.api.get(f"{HARBOUR}/connections/"))["results"]

    done = run([*EXAMPLE, "Title", "Line", "--connection", "wiki"], server)

    assert done.stderr == f"Editor can publish to these connections: {connection['slug']}.\n"


def test_the_script_on_the_agents_page_runs_and_knows_the_address(server):
    [agent] = ok(server.api.get(f"{HARBOUR}/agents/"))["results"]
    with signed_in(server) as client:
        page = client.get(f"/{HARBOUR}/agents/{agent['id']}/").text
    script = html.unescape(re.search(r'id="python-script"[^>]*>([^<]+)', page)[1])
    write = "print([t for t in tools if t.metadata['writes']][0].invoke(dict(title='A', text='B')))"

    done = run([sys.executable, "-c", f"{script}\n{write}"], server)

    [call] = ok(server.api.get(f"{HARBOUR}/calls/", params={"status": "pending"}))["results"]
    ok(server.api.post(f"{HARBOUR}/calls/{call['id']}/deny/"))
    assert f"{server.url}/calls/{call['id']}/" in done.stdout


def test_only_langchain_tools_need_langchain(server):
    done = run([sys.executable, "-c", WITHOUT_LANGCHAIN], server)

    assert done.stdout == "Lighthouse keeping\n", done.stderr
    assert "pip install langchain-core" in done.stderr


def test_a_script_with_the_wrong_data_folder_is_told_so(tmp_path):
    done = run([*EXAMPLE, "Title", "Line"], Tidegate(tmp_path))

    assert done.stderr.startswith("The database is not set up"), done.stderr


def test_a_script_beside_a_project_of_its_own_is_told_so(tmp_path):
    (tmp_path / "project.py").touch()

    done = run([sys.executable, "-c", "import integrations.agents"], Tidegate(tmp_path))

    assert "project.py hides Tidegate's own package" in done.stderr
