"""The documents of a real Gitea and a real Tidegate, with their tools called."""

from urllib.parse import urlsplit

import httpx
from django.test import Client

from tests.servers.tidegate import running_tidegate
from tests.vendors.test_openapi_connection import call, catalogue


def write(space, agent, tool, /, **arguments):
    ended = space.decide(call(agent, tool, **arguments), "approve").json()
    assert ended["status"] == "succeeded", ended
    return ended["result"]


def test_every_gitea_operation_imports_and_its_tools_work(space, gitea):
    address = f"{gitea.url}/swagger.v1.json"
    key = {"key_name": "Authorization", "api_key": f"token {gitea.token}"}
    connection = space.connect(
        "openapi", "api", spec_url=address, auth="header", test_operation="userGetCurrent", **key
    )
    listed, agent = catalogue(space, connection), space.agent()
    paths = httpx.get(address, trust_env=False).json()["paths"]
    ids = {operation["operationId"] for item in paths.values() for operation in item.values()}
    assert {tool["name"] for tool in listed["tools"]} == ids and len(ids) > 400
    assert "userGetCurrent answered" in space.verify(connection).json()["detail"]

    repo = {"owner": gitea.username, "repo": "imported"}
    write(space, agent, "createCurrentUserRepo", name="imported", auto_init=True, private=True)
    issue = write(space, agent, "issueCreateIssue", title="Lamp is out", **repo)
    write(space, agent, "repoCreateFile", filepath="a b/c.txt", content="aGk=", **repo)
    file = {"filename": "log.txt", "text": "flicker"}
    attached = write(
        space, agent, "issueCreateIssueAttachment", index=issue["number"], attachment=file, **repo
    )

    assert (attached["name"], attached["size"]) == ("log.txt", 7)
    assert call(agent, "repoGetRawFile", filepath="a b/c.txt", **repo)["result"] == "hi"
    assert call(agent, "issueListIssues", state="open", **repo)["result"][0]["id"] == issue["id"]
    assert call(agent, "issueListIssues", state="closed", **repo)["result"] == []
    assert write(space, agent, "repoDelete", **repo) == {"status": 204}
    assert call(agent, "repoGet", **repo)["error"]["kind"] == "not_found"
    assert space.verify(connection, config={"api_key": "token wrong"}).json()["kind"] == "auth"


def test_gitea_by_the_oauth_code_flow(space, gitea, settings):
    settings.PUBLIC_URL = "http://127.0.0.1"
    connection = space.connect(
        "openapi",
        "api",
        spec_url=f"{gitea.url}/swagger.v1.json",
        tags=["user"],
        auth="oauth_code",
        authorize_url=f"{gitea.url}/login/oauth/authorize",
        token_url=f"{gitea.url}/login/oauth/access_token",
        **gitea.application("http://127.0.0.1/oauth/callback/"),
    )
    assert connection["status"] == "needs_authorization"
    url = space.api.post(f"connections/{connection['id']}/oauth/start/").json()["url"]
    browser = Client()
    browser.force_login(space.user)

    browser.get(f"/oauth/callback/?{urlsplit(gitea.consent(url)).query}")

    assert call(space.api, "userGetCurrent")["result"]["login"] == gitea.username


def test_tidegates_own_schema(space, tmp_path):
    with running_tidegate(tmp_path, "--web-only") as remote:
        address, key = f"{remote.url}/api/v1/schema/", remote.admin_key()
        connection = space.connect("openapi", "api", spec_url=address, auth="bearer", token=key)
        listed, agent = catalogue(space, connection), space.agent()

        made = write(space, agent, "data_sets_create", name="Remote")

        assert listed["skipped"] == {}
        assert call(agent, "data_sets_list")["result"]["results"][0]["slug"] == made["slug"]
