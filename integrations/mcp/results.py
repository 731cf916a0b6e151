"""What a menu answers, as MCP tool results."""

from typing import Any

from mcp import types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import TypeAdapter, ValidationError

from ..models import Call
from ..services.calling.outcomes import Outcome, for_a_model
from ..services.plain import json_text
from ..services.refusals import Refusal

RECEIPT = "tidegate/call"

_BLOCK: TypeAdapter[types.ContentBlock] = TypeAdapter(types.ContentBlock)


def of_answer(answer: Outcome | dict[str, Any], revision: str) -> types.CallToolResult:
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
        content.append(_text(data))  # Clients do not show `_meta` to the model.
    if not (isinstance(structured, dict | None) or revision in MODERN_PROTOCOL_VERSIONS):
        structured = {"result": structured}  # The 2025 revisions allow only an object.
    return types.CallToolResult(
        content=content, structured_content=structured, is_error=is_error, _meta={RECEIPT: data}
    )


def of_refusal(refusal: Refusal) -> types.CallToolResult:
    return of_error(refusal.kind, refusal.detail)


def of_error(kind: str, message: str) -> types.CallToolResult:
    error = {"kind": kind, "message": message}
    return _as_json({"status": Call.Status.FAILED.value, "error": error}, is_error=True)


def _as_json(data: dict[str, Any], is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[_text(data)], structured_content=data, is_error=is_error)


def _text(data: Any) -> types.TextContent:
    return types.TextContent(text=json_text(data))


def _block(block: dict[str, Any]) -> types.ContentBlock:
    try:
        return _BLOCK.validate_python(block)
    except ValidationError:
        # A client would reject the whole result for it, although a write may have happened.
        return types.TextContent(text=f"A malformed block: {json_text(block)[:1000]}")
