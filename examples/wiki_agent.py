"""A LangChain agent that reads a wiki page, proposes an edit, and goes on once it is approved.

It needs `pip install langchain`, the TIDEGATE_ variables of a running Tidegate, and an agent that
is granted a MediaWiki publisher. The model is scripted, so it needs no account anywhere.

    python examples/wiki_agent.py handbook Assistant "Main Page" "High water is at six."
"""

import argparse
import json
import sys

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from integrations.agents import AgentBuilder, AgentConfig, IntegrationError


class ScriptedModel(BaseChatModel):
    """Chooses its next step from the last tool result. Any model with tools can replace it."""

    connection: str
    title: str
    line: str

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        return ChatResult(generations=[ChatGeneration(message=self._next_step(messages))])

    def _next_step(self, messages):
        def use(tool, **arguments):
            call = {"name": tool, "args": arguments, "id": f"step-{len(messages)}"}
            return AIMessage("", tool_calls=[call])

        last, get = messages[-1], f"{self.connection}_get"
        if not isinstance(last, ToolMessage):
            return use(get, id=self.title, format="source")
        if last.status == "error":
            return AIMessage(f"I stopped: {last.content}")
        call = json.loads(last.content)
        if call["status"] == "pending":
            return use("wait_for_call", id=call["id"])
        if call.get("truncated"):
            return AIMessage("I stopped: the page is too long to read whole.")
        if "text" in call["result"]:
            text = f"{call['result']['text']}\n\n{self.line}"
            return use(f"{self.connection}_publish", title=self.title, text=text)
        return AIMessage(f"Done. {call['evidence']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data_set", help="The data set's slug.")
    parser.add_argument("agent", help="The agent's name.")
    parser.add_argument("title", help="The page to edit.")
    parser.add_argument("line", help="What to add to it.")
    parser.add_argument("--connection", help="Its slug. Default: the publisher added last.")
    given = parser.parse_args()

    try:
        builder = AgentBuilder(AgentConfig(data_set=given.data_set, agent=given.agent))
    except IntegrationError as error:
        sys.exit(error.message)
    tools = builder.build_tools()
    slugs = [tool.name.removesuffix("_publish") for tool in tools if tool.name.endswith("_publish")]
    connection = given.connection or next(iter(slugs), None)
    if connection not in slugs:
        sys.exit(f"{given.agent} can publish to these connections: {', '.join(slugs) or 'none'}.")
    agent = create_agent(
        ScriptedModel(connection=connection, title=given.title, line=given.line),
        tools,
        system_prompt=f"You keep a wiki up to date.\n\n{builder.skill_cards()}",
    )

    task = f"Add this to the page {given.title}: {given.line}"
    for state in agent.stream({"messages": [("user", task)]}, stream_mode="values"):
        print(state["messages"][-1].pretty_repr(), flush=True)


if __name__ == "__main__":
    main()
