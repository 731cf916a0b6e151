"""What a tool returned, as what its caller may be told. This can be slow, and changes nothing."""

from dataclasses import dataclass
from typing import Any

from ...sdk import ToolResult, Undoable
from ...sdk.scrubbing import Scrubber
from ..boundary import failure_of, one_line
from ..plain import json_text
from .results import shape, shape_blocks
from .toolbox import Offer


@dataclass
class Answer:
    result: Any
    truncated: bool
    has_blocks: bool = False
    evidence: str = ""
    # What a provider said, if it reported an error as its result.
    error: str = ""
    undoable: Undoable[Any] | None = None


def answer_of(offer: Offer, returned: Any) -> Answer:
    scrubber = offer.live.settings.scrubber
    value = returned.result if isinstance(returned, Undoable) else returned
    is_provided = isinstance(value, ToolResult)
    answer = _of_result(value, scrubber) if is_provided else Answer(*shape(value, scrubber))
    if isinstance(returned, Undoable) and offer.spec.undo_method:
        answer.undoable = returned
    answer.evidence = "" if answer.error else _evidence(offer, value)
    return answer


def _of_result(value: ToolResult, scrubber: Scrubber) -> Answer:
    blocks = value.blocks
    if blocks is None and value.structured is not None:
        blocks = [{"type": "text", "text": _text(value.content or value.structured)}]
    if blocks is None:
        answer = Answer(*shape(value.content, scrubber))
    else:
        answer = Answer(*shape_blocks(blocks, value.structured, scrubber), has_blocks=True)
    if value.is_error:
        said = " ".join(str(b.get("text", "")) for b in blocks) if blocks else answer.result
        answer.error = one_line(_text(said or ""), scrubber) or "The tool reported an error."
    return answer


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json_text(value)


def _evidence(offer: Offer, value: Any) -> str:
    scrubber = offer.live.settings.scrubber
    try:
        if offer.spec.options.evidence:
            return one_line(offer.spec.options.evidence(value), scrubber)
    except Exception as error:
        failure_of(error, scrubber)  # A faulty summary must not cost the caller the result.
    return f"{offer.connection.name} answered {offer.spec.name}."
