"""A call as its caller is told of it."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings

from ...models import Call


@dataclass(frozen=True)
class Outcome:
    call: Call
    # Scrubbed and capped. The log keeps it only for calls that write or ask.
    result: Any = None

    @classmethod
    def stored(cls, call: Call) -> Outcome:
        return cls(call, call.result)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": str(self.call.id),
            "status": str(self.call.status),
            "result": self.result,
            "error": error_of(self.call),
            "truncated": self.call.truncated,
            "evidence": self.call.evidence,
        } | ({"approval_url": page_of(self.call)} if self.call.awaits_approval else {})


def for_a_model(call: dict[str, Any]) -> dict[str, Any]:
    """A call's JSON without its empty parts, and with what to do while it is pending."""
    # An empty list or a zero is still a result.
    data = {n: value for n, value in call.items() if value or (n == "result" and value is not None)}
    if call["status"] == Call.Status.PENDING:
        data["next"] = "It has no outcome yet. Do not repeat it: call wait_for_call with this id."
    return data


def error_of(call: Call) -> dict[str, str] | None:
    return {"kind": call.error_kind, "message": call.error_message} if call.error_kind else None


def page_of(call: Call) -> str:
    return f"{settings.PUBLIC_URL}/calls/{call.id}/"
