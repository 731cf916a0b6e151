import asyncio
import json
import types

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import tool as langchain_tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from integrations.agents import AgentBuilder, AgentConfig, AgentTool, Injector
from integrations.models import Grant
from integrations.registry import registry
from integrations.sdk import ToolDef
from tests.plugins import Lookup, scripted_provider


class LookupInjector(Injector):
    lookup: Lookup


class LookupBuilder(AgentBuilder[AgentConfig]):
    def _build_injector(self):
        resolver = self._config.integration_plugin_resolver()
        return LookupInjector(lookup=resolver.resolve(self._data_set_id, Lookup))


class Count(AgentTool[LookupInjector]):
    NAME = "count"

    def run(self, path: str) -> dict:
        """Count what a path holds.

        Args:
            path: Where to look.
        """
        return {"count": len(self._injector.lookup.read(path))}


class Store(AgentTool[LookupInjector]):
    NAME = "store"

    async def run(self, value: int) -> str:
        """Store a number."""
        return self._injector.lookup.write(value)


async def plain_in_a_loop(tool, call):
    return tool.invoke(call)


@pytest.fixture(
    params=[
        lambda tool, call: tool.invoke(call),
        lambda tool, call: asyncio.run(tool.ainvoke(call)),
        lambda tool, call: asyncio.run(plain_in_a_loop(tool, call)),
    ],
    ids=["plain", "async", "plain in a loop"],
)
def use(request):
    """Call a tool as an agent loop does. Gives the message's status and its content."""

    def use(tool, arguments=None):
        call = {"type": "tool_call", "id": "1", "name": tool.name, "args": arguments or {}}
        message = request.param(tool, call)
        is_text = isinstance(message.content, str)
        return message.status, json.loads(message.content) if is_text else message.content

    return use


def tools_of(config, *own):
    config.tools = own
    return {tool.name: tool for tool in LookupBuilder(config).build_tools()}


def test_granted_tools_pass_the_gate(space, remote, config, use, upstream):
    tools = tools_of(config)
    assert list(tools) == ["remote_read", "remote_write", "wait_for_call"]
    shown = convert_to_openai_tool(tools["remote_read"])["function"]["parameters"]
    assert shown["properties"]["order"]["enum"] == ["new", "old"]

    status, call = use(tools["remote_write"], {"value": 1})
    assert (status, call["status"], upstream.seen) == ("success", "pending", [])
    space.decide(call, "approve")
    assert use(tools["wait_for_call"], {"id": call["id"]})[1]["result"] == {"stored": True}
    assert use(tools["remote_read"])[1]["result"] == [1]

    status, call = use(tools["remote_read"], {"limit": 11})
    assert (status, call["error"]["kind"]) == ("error", "invalid_arguments")
    Grant.objects.all().delete()
    status, call = use(tools["remote_read"])
    assert (status, call["error"]["kind"]) == ("error", "not_found")


def test_own_tools_get_the_injector_and_raise_nothing(space, remote, config, use):
    tools = tools_of(config, Count, Store)
    assert tools["count"].description == "Count what a path holds."
    assert tools["count"].args["path"]["description"] == "Where to look."

    assert use(tools["count"], {"path": "data"}) == ("success", {"count": 1})
    for arguments, kind in [({"path": "missing"}, "not_found"), ({}, "invalid_arguments")]:
        status, call = use(tools["count"], arguments)
        assert (status, call["status"], call["error"]["kind"]) == ("error", "failed", kind)

    status, call = use(tools["store"], {"value": 1})
    assert (status, call["status"], "wait_for_call" in call["next"]) == ("success", "pending", True)
    space.decide(call, "deny")
    status, call = use(tools["wait_for_call"], {"id": call["id"]})
    assert (status, call["status"]) == ("error", "denied")


def test_the_resolver_can_be_replaced(config):
    lookup = types.SimpleNamespace(read=lambda path: "abc")
    config.integration_plugin_resolver = lambda: types.SimpleNamespace(resolve=lambda *_: lookup)

    assert tools_of(config, Count)["count"].invoke({"path": "any"}) == '{"count":3}'


def test_a_taken_name_is_dropped_with_a_warning(remote, config, caplog):
    own = langchain_tool("remote_read", description="Mine.")(lambda: "mine")
    config.tools = [own]

    tools = LookupBuilder(config).build_tools()

    assert [tool for tool in tools if tool.name == "remote_read"] == [own]
    assert "remote_read is left out" in caplog.text


@pytest.mark.parametrize("is_error", [False, True])
def test_a_providers_tools_take_any_names_and_give_images(space, register, config, use, is_error):
    register(provider := scripted_provider(tools=[ToolDef("show", writes=False)]))
    space.connect("provider")
    image = {"type": "image", "data": "aGk=", "mimeType": "image/png"}
    arguments = dict.fromkeys(("self", "config", "callbacks", "run_manager", "arguments"), 1)
    arguments["reply"] = {"content": [image], "structured": {"a": 1}, "is_error": is_error}

    status, (receipt, block) = use(tools_of(config)["provider_show"], arguments)

    assert provider.called == [("show", arguments)]
    assert (status == "error", json.loads(receipt["text"])["result"]) == (is_error, {"a": 1})
    assert block == {"type": "image", "base64": "aGk=", "mime_type": "image/png"}


def test_callbacks_do_not_see_a_providers_result_before_the_gate(space, register, agent, config):
    inner = langchain_tool("inner", description="Inner.")(lambda: "raw")
    register(scripted_provider(tools=[inner]))
    connection = space.connect("provider")
    space.grant(
        agent, connection=connection["id"], tools={"inner": "allow"}, exceptions={"inner": "A test"}
    )
    outputs = []

    class Watcher(BaseCallbackHandler):
        def on_tool_end(self, output, **details):
            outputs.append(output)

    result = tools_of(config)["provider_inner"].invoke({}, {"callbacks": [Watcher()]})

    assert (json.loads(result)["result"], outputs) == ("raw", [result])


def test_each_granted_skill_card_is_offered_once(space, remote, config, upstream):
    space.connect("remote", "Second", base_url=upstream.url)
    vars(registry().integrations["remote"])["skill"] = "# Read before you write"
    builder = AgentBuilder(config)

    assert builder.skill_cards() == (
        "For the tools whose names start with `second_` or `remote_`:\n\n# Read before you write"
    )
    Grant.objects.all().delete()
    assert builder.skill_cards() == ""
