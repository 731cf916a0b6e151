"""What a LangChain agent's model reads after a call."""

from dataclasses import dataclass
from typing import Any

from ..models import Call
from ..sdk import IntegrationError
from ..sdk.scrubbing import Scrubber
from ..services.calling.outcomes import Outcome, for_a_model
from ..services.plain import json_text, to_plain
from .errors import ApprovalPending, CallFailed

Content = str | list[dict[str, Any]]


@dataclass(frozen=True)
class Message:
    content: Content
    is_error: bool = False


def of_value(value: Any) -> Message:
    return Message(value if isinstance(value, str) else to_plain(value, Scrubber([]))[1])


def of_answer(answer: Outcome | dict[str, Any]) -> Message:
    if not isinstance(answer, Outcome):
        return of_value(answer)
    if not answer.call.has_blocks:
        return _of_call(answer.as_json())
    receipt = _of_call(answer.as_json() | {"result": answer.result["structured"]})
    blocks = [{"type": "text", "text": receipt.content}, *map(_block, answer.result["content"])]
    return Message(blocks, receipt.is_error)


def of_error(error: ApprovalPending | IntegrationError) -> Message:
    if isinstance(error, ApprovalPending):
        pending = Call.Status.PENDING
        return _of_call({"id": error.id, "status": pending, "approval_url": error.approval_url})
    said = {"error": {"kind": error.kind, "message": error.message}}
    if isinstance(error, CallFailed):
        return _of_call({"id": error.id, "status": error.status} | said)
    return _of_call({"status": Call.Status.FAILED} | said)


def _of_call(call: dict[str, Any]) -> Message:
    is_error = call["status"] not in (Call.Status.SUCCEEDED, Call.Status.PENDING)
    return Message(json_text(for_a_model(call)), is_error)


def _block(block: dict[str, Any]) -> dict[str, Any]:
    """An MCP content block as one of LangChain's."""
    match block:
        case {"type": "text", "text": str(text)}:
            return {"type": "text", "text": text}
        case {"type": "image", "data": data, "mimeType": mime_type}:
            return {"type": "image", "base64": data, "mime_type": mime_type}
        case {"data": data, "mimeType": mime_type}:
            return {"type": "file", "base64": data, "mime_type": mime_type}
        case {"resource": {"blob": data} as resource}:
            mime_type = resource.get("mimeType", "application/octet-stream")
            return {"type": "file", "base64": data, "mime_type": mime_type}
    return {"type": "text", "text": json_text(block)}
