"""The library's many ways to fail, as errors that name the cause."""

from mcp import MCPError
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND, PARSE_ERROR

from integrations.sdk import ErrorKind, IntegrationError, NotSentError, as_integration_error

from .bridge import ReadFailed, SendFailed

_KINDS: dict[int, ErrorKind] = {INVALID_PARAMS: "invalid_arguments", METHOD_NOT_FOUND: "not_found"}
# The library words these itself, under codes that servers use too.
_MALFORMED = ("Unexpected content type", "server answered a request with 202", "SSE stream failed")


class SessionLost(NotSentError):
    """The server turned the request away unread."""

    def __init__(self) -> None:
        super().__init__(
            "transport",
            "The server does not know the session. If it runs as several copies, "
            "each session must stay with one of them.",
        )


def cause_of(error: BaseException) -> BaseException:
    """What went wrong, from under task groups and the bridge's wrappers."""
    while True:
        if isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        elif isinstance(error, SendFailed | ReadFailed | ConnectionClosedError) and error.__cause__:
            error = error.__cause__
        else:
            return error


def explain(error: BaseException) -> IntegrationError:
    error = cause_of(error)
    if isinstance(error, MCPError):
        return _from_protocol(error)
    if type(error).__module__.startswith("mcp.") or type(error) is RuntimeError:
        # As for an unknown revision, or a tool that keeps asking for input.
        return IntegrationError("body", f"The server's answer cannot be used: {error}")
    return as_integration_error(error)


def not_sent(error: BaseException) -> NotSentError:
    known = explain(error)
    return NotSentError(known.kind, known.message)


def _from_protocol(error: MCPError) -> IntegrationError:
    if isinstance(error, RequestTimeoutError):
        return as_integration_error(TimeoutError())
    if isinstance(error, ConnectionClosedError):
        return IntegrationError("transport", "The server hung up before it answered. Try again.")
    if error.code == PARSE_ERROR:
        # Not its message, which quotes cut-off pieces of the reply.
        return IntegrationError("body", "The server's reply is not a well-formed MCP message.")
    if error.message.startswith(_MALFORMED):
        return IntegrationError("body", f"The server's reply is not MCP ({error.message}).")
    if error.message.startswith("Redirect to"):
        return IntegrationError("config", f"{error.message}.")
    return IntegrationError(
        _KINDS.get(error.code, "http"), f"The server answered error {error.code}: {error.message}"
    )
