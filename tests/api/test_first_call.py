"""What a newcomer pastes from an agent's page, and is told after the usual mistakes."""

import shlex

import pytest
from mcp.types import JSONRPCError

from integrations.web.display import snippets
from tests.mcp_server.wire import Wire


def first_request(space, agent, has_access=True):
    line = snippets.curl(agent.key, snippets.path_for_agent(space.access, has_access=has_access))
    *options, url = shlex.split(line)
    path = url.partition("/handbook/")[2]
    reply = agent.post(path, content=options[-1]) if "-d" in options else agent.get(path)
    assert reply.status_code == 200, reply.text
    return path, reply.json().get("status")


def test_the_first_request_is_a_call_once_there_is_something_to_search(space, agent, private_wiki):
    assert first_request(space, agent) == ("tools/", None)

    space.connect("mediawiki_source", **private_wiki.settings())
    assert first_request(space, agent) == ("tools/search_records/", "succeeded")

    space.connect("mediawiki_publisher", **private_wiki.settings())
    assert first_request(space, agent) == ("resolve/document-publisher/search/", "succeeded")
    assert first_request(space, space.agent(None, "Other"), has_access=False) == ("tools/", None)


def test_an_argument_in_the_address_is_refused_rather_than_ignored(space, agent, private_wiki):
    space.connect("mediawiki_publisher", "Wiki", **private_wiki.settings())

    refused = agent.post("tools/wiki_search/?limit=1", json={"query": "tide"})

    assert (refused.status_code, list(refused.json()["errors"])) == (400, ["limit"])
    assert agent.post("tools/wiki_search/?trace=1", json={"query": "tide"}).status_code == 200


@pytest.mark.parametrize(
    ("key", "path", "status", "words"),
    [
        ("KEY", "/mcp/handbook", 401, "API key"),
        (None, "/mcp/handbok", 404, "no such data set"),
        (None, "/mcp", 404, "as in /mcp/handbook"),
        (None, "/mcp/handbook/sse", 404, "Streamable HTTP"),
    ],
)
def test_mcp_refuses_in_the_form_that_clients_show(agent, key, path, status, words):
    reply = Wire(key or agent.key, path=path).send()

    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/json")
    assert words in JSONRPCError.model_validate(reply.json()).error.message


def test_a_near_miss_is_told_the_right_value(space, agent, private_wiki):
    space.connect("mediawiki_publisher", "Wiki", **private_wiki.settings())

    assert "wiki_search, wiki_get" in agent.post("tools/wiki_serch/").text
    assert "connection's slug" in agent.post("tools/search/").text
    assert "Use POST" in agent.get("tools/wiki_search/").text
    assert "Yours is handbook." in agent.get("../handbok/tools/").text
    assert "A whole key is" in space.client(agent.key[:9]).get("tools/").text
    assert "A whole key is" not in space.client(agent.key[:-1] + "x").get("tools/").text
