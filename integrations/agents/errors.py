"""How a call that gave no value reaches Python code."""

import math
import time
from typing import Any, cast

from ..models import Call
from ..sdk import ErrorKind, IntegrationError
from ..services.calling import calls
from ..services.calling.outcomes import Outcome, page_of
from ..services.calling.toolbox import Toolbox
from . import bridge

_KINDS: dict[str, ErrorKind] = {Call.Status.DENIED: "auth", Call.Status.EXPIRED: "timeout"}


class CallFailed(IntegrationError):
    """A call of the audit log whose `status` is failed, denied, expired or unknown."""

    def __init__(self, kind: ErrorKind, message: str, id: str, status: str) -> None:
        super().__init__(kind, message)
        self.args = (kind, message, id, status)
        self.id = id
        self.status = status


class ApprovalPending(Exception):
    """The call `id` has not run yet. A person decides on it at `approval_url`."""

    def __init__(self, id: str, approval_url: str, agent_id: int) -> None:
        super().__init__(id, approval_url, agent_id)
        self.id = id
        self.approval_url = approval_url
        self._agent_id = agent_id

    def __str__(self) -> str:
        return f"The call waits for a person's approval at {self.approval_url}"

    def wait(self, seconds: float = math.inf) -> Any:
        """The result, as JSON data. Raises CallFailed, or this again when the time is up."""
        return value_of(bridge.run(self._agent_id, self._waiting(seconds)), self._agent_id)

    async def wait_async(self, seconds: float = math.inf) -> Any:
        outcome = await bridge.run_async(self._agent_id, self._waiting(seconds))
        return value_of(outcome, self._agent_id)

    def _waiting(self, seconds: float) -> bridge.Work[Outcome]:
        deadline = time.monotonic() + seconds

        async def wait(toolbox: Toolbox) -> Outcome:
            while True:
                call = await calls.wait(toolbox.access, self.id, deadline - time.monotonic())
                if call.status != Call.Status.PENDING or time.monotonic() >= deadline:
                    return Outcome.stored(call)

        return wait


def value_of(outcome: Outcome, agent_id: int) -> Any:
    call = outcome.call
    if call.status == Call.Status.SUCCEEDED:
        return outcome.result
    if call.status == Call.Status.PENDING:
        raise ApprovalPending(str(call.id), page_of(call), agent_id)
    kind = _KINDS.get(call.status) or cast(ErrorKind, call.error_kind)
    raise CallFailed(kind, call.error_message, str(call.id), str(call.status))
