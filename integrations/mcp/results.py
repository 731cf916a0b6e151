"""What a menu answers, as MCP tool results. Plain data: the SDK checks it on the way out."""

from typing import Any

from mcp import types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import TypeAdapter, ValidationError

from ..models import Call
from ..services.calling.outcomes import Outcome, for_a_model
from ..services.plain import json_text
from ..services.refusals import Refusal

RECEIPT = "tidegate/call"

Wire = dict[str, Any]

_BLOCK: TypeAdapter[types.ContentBlock] = TypeAdapter(types.ContentBlock)


def of_answer(answer: Outcome | dict[str, Any], revision: str) -> Wire:
    if not isinstance(answer, Outcome):
        return _as_json(answer, is_error=False)
    call = answer.call
    is_error = call.status not in (Call.Status.SUCCEEDED, Call.Status.PENDING)
    data = for_a_model(answer.as_json())
    if not call.has_blocks:
        return _as_json(data, is_error)
    result = data.pop("result")
    content, structured = [*map(_block, result["content"])], result["structured"]
    if call.truncated or not content:
        content.append(_text(json_text(data)))  # Clients do not show `_meta` to the model.
    if not (isinstance(structured, dict | None) or revision in MODERN_PROTOCOL_VERSIONS):
        structured = {"result": structured}  # The 2025 revisions allow only an object.
    return _result(content, structured, is_error) | {"_meta": {RECEIPT: data}}


def of_refusal(refusal: Refusal) -> Wire:
    error = {"kind": refusal.kind, "message": refusal.detail}
    return _as_json({"status": Call.Status.FAILED.value, "error": error}, is_error=True)


def _as_json(data: dict[str, Any], is_error: bool) -> Wire:
    return _result([_text(json_text(data))], data, is_error)


def _result(content: list[Wire], structured: Any, is_error: bool) -> Wire:
    result = {"resultType": "complete", "content": content, "isError": is_error}
    return result if structured is None else result | {"structuredContent": structured}


def _text(text: str) -> Wire:
    return {"type": "text", "text": text}


def _block(block: Wire) -> Wire:
    try:
        _BLOCK.validate_python(block, by_name=False)
    except ValidationError:
        # A client would reject the whole result for it, although a write may have happened.
        return _text(f"A malformed block: {json_text(block)[:1000]}")
    return block
