"""The tools that a model is shown, over MCP or LangChain: its offers, and Tidegate's own few."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, ValidationError

from ...models import Call, Policy
from ...sdk import tool
from ...sdk.fields import Schema
from ...sdk.introspection import tools_of
from ...sdk.scrubbing import Scrubber
from ..refusals import Invalid, NotFound
from ..validation import messages_by_field
from . import calls, gate
from .outcomes import Outcome
from .toolbox import Offer, Toolbox


@dataclass(frozen=True)
class Item:
    name: str
    description: str
    input_schema: Schema
    writes: bool


@dataclass(frozen=True)
class Menu:
    toolbox: Toolbox
    via: Call.Via
    idempotency_key: str = ""

    async def items(self) -> list[Item]:
        items, before = await self.page()
        while before:
            more, before = await self.page(before)
            items += more
        return items

    async def page(self, before: str = "") -> tuple[list[Item], str | None]:
        """Some of the items, and the `before` that gives the next."""
        offers, following = await self.toolbox.page_of_offers(before)
        own = []
        if following or any(offer.policy == Policy.ASK for offer in offers):
            own.append("wait_for_call")
        if following or any(offer.live.settings.entry.skill for offer in offers):
            own.append("read_skill")
        agent = self.toolbox.access.caller.agent
        if agent and agent.searches_tools:
            own, offers, following = ["search_tools", "describe_tool", "call_tool", *own], [], None
        specs = [] if before else [_OWN_TOOLS[name] for name in own]
        return [*map(_item, offers)] + [
            Item(spec.name, spec.description, spec.input_schema, spec.options.writes)
            for spec in specs
        ], following

    async def call(self, name: str, arguments: Any) -> Outcome | dict[str, Any]:
        """A call's outcome, or plain data from a tool that calls nothing. Raises Refusal."""
        if name not in _OWN_TOOLS:
            return await self.call_tool(name, arguments)
        try:
            keywords = _OWN_TOOLS[name].validate(arguments)
        except ValidationError as error:
            raise Invalid.fields(messages_by_field(error, Scrubber([]))) from None
        answer: Outcome | dict[str, Any] = await getattr(self, name)(**keywords)
        return answer

    @tool(writes=False)
    async def search_tools(
        self,
        query: Annotated[str, Field(max_length=300)] = "",
        limit: Annotated[int, Field(ge=1, le=50)] = 10,
    ) -> dict[str, Any]:
        """Find your tools for a task. Returns the best matches' names and summaries.

        Use `describe_tool` for a match's arguments, then `call_tool`.

        Args:
            query: Words for what you want to do, or a system's name. Empty lists any.
            limit: The most matches to return.
        """
        words = _words(query)
        scored = [(_score(offer, words), offer) for offer in await self.toolbox.offers()]
        found = [
            offer for score, offer in sorted(scored, key=lambda s: -s[0]) if score or not words
        ]
        return {
            "tools": [
                {
                    "name": o.name,
                    "summary": o.spec.description[:200],
                    "writes": o.spec.options.writes,
                }
                for o in found[:limit]
            ],
            "total": len(found),
        }

    @tool(writes=False)
    async def describe_tool(self, name: str) -> dict[str, Any]:
        """Read about one tool. Returns its description and the schema of its arguments.

        Args:
            name: The tool's name, as `search_tools` gives it.
        """
        return vars(_item(await self.toolbox.offer(name)))

    @tool(writes=True)
    async def call_tool(self, name: str, arguments: dict[str, Any] | None = None) -> Outcome:
        """Call one tool. Returns its result, or that it waits for a person's approval.

        Args:
            name: The tool's name, as `search_tools` gives it.
            arguments: Its arguments, in the schema that `describe_tool` gives.
        """
        offer = await self.toolbox.offer(name)
        access = self.toolbox.access
        return await gate.call(access, offer, arguments or {}, self.via, self.idempotency_key)

    @tool(writes=False)
    async def wait_for_call(
        self, id: str, seconds: Annotated[float, Field(ge=0, le=calls.MAX_WAIT_SECONDS)] = 30
    ) -> Outcome:
        """Wait for a pending call. Returns its outcome, or that it is still pending.

        Use this, and do not repeat the call, while a person has yet to approve it.

        Args:
            id: The id that the pending call returned.
            seconds: How long to wait. 0 only looks.
        """
        return Outcome.stored(await calls.wait(self.toolbox.access, id, seconds))

    @tool(writes=False)
    async def read_skill(self, name: str) -> dict[str, Any]:
        """Read how best to use a system's tools together. Returns guidance in Markdown.

        Args:
            name: The name of any of that system's tools.
        """
        if skill := (await self.toolbox.offer(name)).live.settings.entry.skill:
            return {"skill": skill}
        raise NotFound("That system has no skill card. Its tools' descriptions are all there is.")


_OWN_TOOLS = tools_of(Menu)


def _item(offer: Offer) -> Item:
    spec = offer.spec
    parts = [f"{offer.connection.name}: {spec.description or spec.name}"]
    if spec.options.use_cases:
        parts.append(f"Use it to: {'; '.join(spec.options.use_cases)}.")
    if offer.policy == Policy.ASK:
        parts.append("A person must approve each call, so it first returns as pending.")
    return Item(offer.name, "\n".join(parts), spec.input_schema, spec.options.writes)


def _words(text: str) -> set[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold()
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", spaced)} - {""}


def _score(offer: Offer, words: set[str]) -> int:
    name = f"{offer.connection.name} {offer.spec.name}".casefold()
    text = " ".join([offer.spec.description, *offer.spec.options.use_cases]).casefold()
    return sum(len(word) * (3 * (word in name) + (word in text)) for word in words)
