"""How an author marks a method as a tool."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

TOOL_MARK = "__tidegate_tool__"
UNDO_MARK = "__tidegate_undoes__"


@dataclass(frozen=True)
class ToolOptions:
    writes: bool
    use_cases: tuple[str, ...] = ()
    available: Callable[[Any], bool] | None = None
    evidence: Callable[[Any], str] | None = None


@dataclass(frozen=True)
class Undoable[Result]:
    """What an undoable write returns. The caller gets `result`; `token` is JSON data for undo."""

    result: Result
    token: Any


def tool[Method: Callable[..., Any]](
    *,
    writes: bool,
    use_cases: Iterable[str] = (),
    available: Callable[[Any], bool] | None = None,
    evidence: Callable[[Any], str] | None = None,
) -> Callable[[Method], Method]:
    """Offer a method to agents. Its signature gives the schema, its docstring the description.

    Args:
        writes: Whether it changes anything in the other system.
        use_cases: Questions or tasks that it is the right tool for.
        available: Given the integration, whether this connection offers the tool.
        evidence: Given the result, one line that an agent can quote.
    """
    cases = (use_cases,) if isinstance(use_cases, str) else tuple(use_cases)
    return _mark(TOOL_MARK, ToolOptions(writes, cases, available, evidence))


def undoes[Method: Callable[..., Any]](tool_name: str) -> Callable[[Method], Method]:
    """Declare the method that takes the token of that tool's `Undoable` and reverses the write.

    It must raise `IntegrationError`, and change nothing, if the target has changed since.
    """
    if not isinstance(tool_name, str):
        raise TypeError('name the tool that it undoes, as in @undoes("rename")')
    return _mark(UNDO_MARK, tool_name)


def _mark[Method: Callable[..., Any]](attribute: str, value: object) -> Callable[[Method], Method]:
    def decorate(method: Method) -> Method:
        setattr(method, attribute, value)
        return method

    return decorate
