"""Granted tools and an agent's own as LangChain tools, which answer failures with data."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from copy import deepcopy
from typing import Any

from langchain_core.tools import BaseTool, ToolException
from pydantic import ValidationError

from ..models import Call
from ..sdk import IntegrationError
from ..sdk.scrubbing import Scrubber
from ..services.calling.menu import Item, Menu
from ..services.refusals import Invalid
from ..services.validation import messages_by_field
from . import bridge, messages
from .errors import ApprovalPending
from .own_tools import AgentTool, spec_of

Arguments = dict[str, Any]


class _Tool(BaseTool):
    plain: Callable[[Arguments], messages.Message]
    awaited: Callable[[Arguments], Awaitable[messages.Message]]

    def _run(self, /, **arguments: Any) -> messages.Content:
        try:
            return _deliver(self.plain(arguments))
        except (ApprovalPending, IntegrationError) as error:
            return _deliver(messages.of_error(error))

    async def _arun(self, /, **arguments: Any) -> messages.Content:
        try:
            return _deliver(await self.awaited(arguments))
        except (ApprovalPending, IntegrationError) as error:
            return _deliver(messages.of_error(error))


def of_granted(agent_id: int, item: Item) -> BaseTool:
    def prepare(given: Arguments) -> bridge.Work[Any]:
        arguments = bridge.json_arguments(given)
        return lambda toolbox: Menu(toolbox, Call.Via.PYTHON).call(item.name, arguments)

    def plain(arguments: Arguments) -> messages.Message:
        return messages.of_answer(bridge.run(agent_id, prepare(arguments)))

    async def awaited(arguments: Arguments) -> messages.Message:
        return messages.of_answer(await bridge.run_async(agent_id, prepare(arguments)))

    return _Tool(
        name=item.name,
        description=item.description,
        args_schema=deepcopy(item.input_schema),  # Some model adapters edit it in place.
        metadata={"writes": item.writes},
        handle_tool_error=_content_of,
        plain=plain,
        awaited=awaited,
    )


def of_own(own: AgentTool[Any]) -> BaseTool:
    spec, is_async = spec_of(type(own)), inspect.iscoroutinefunction(own.run)

    def run(arguments: Arguments) -> Any:
        try:
            keywords = spec.validate(arguments)
        except ValidationError as error:
            invalid = Invalid.fields(messages_by_field(error, Scrubber([])))
            raise IntegrationError("invalid_arguments", invalid.detail) from None
        return own.run(**keywords)

    def plain(arguments: Arguments) -> messages.Message:
        if not is_async:
            return messages.of_value(run(arguments))
        # A loop of its own on another thread, since this one may be running a loop already.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(copy_context().run, asyncio.run, awaited(arguments)).result()

    async def awaited(arguments: Arguments) -> messages.Message:
        running = run(arguments) if is_async else asyncio.to_thread(run, arguments)
        return messages.of_value(await running)

    return _Tool(
        name=own.NAME,
        description=spec.description or inspect.cleandoc(type(own).__doc__ or own.NAME),
        args_schema=spec.input_schema,
        handle_tool_error=_content_of,
        plain=plain,
        awaited=awaited,
    )


def _deliver(message: messages.Message) -> messages.Content:
    if message.is_error:
        # LangChain catches this itself. It is how a tool's message gets the status "error".
        raise ToolException(message.content)
    return message.content


def _content_of(error: ToolException) -> Any:
    return error.args[0]
