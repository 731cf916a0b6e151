"""Contract tests that an integration inherits. They need pytest, and open no socket.

class TestAcmePager(IntegrationContract):
    integration = AcmePager
    settings = {"base_url": "https://pager.example", "api_token": "not-a-real-token"}
    arguments = {"on_call": {"team": "db"}}
"""

import asyncio
import inspect
import logging
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

import httpx
import pytest
from pydantic import ValidationError

from .base import BaseIntegration, guard_for, settings_model
from .clients import Clients, writing
from .errors import IntegrationError, as_integration_error
from .introspection import tools_of
from .settings import plain_values
from .sync import Incomplete, Record

# An author needs the message and their own code, not this module's.
__tracebackhide__ = True

_HOST_CALLS = ("fetch", "checks", "get_tools")
_CHANGING = {"PUT", "PATCH", "DELETE"}

Handler = Callable[[httpx.Request], httpx.Response]


def _time_out(request: httpx.Request) -> httpx.Response:
    raise httpx.ReadTimeout("timed out", request=request)


class _FirstPiece(httpx.SyncByteStream, httpx.AsyncByteStream):
    """Of a reply that is still arriving. A `ByteStream` would count as the whole of it."""

    def __iter__(self) -> Iterator[bytes]:
        yield b"{}"

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield b"{}"


def _too_large(request: httpx.Request) -> httpx.Response:
    return httpx.Response(200, headers={"content-length": str(2**40)}, stream=_FirstPiece())


def _answer(status: int, body: bytes = b'{"message": "No."}', **headers: str) -> Handler:
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda request: httpx.Response(status, headers=headers, stream=httpx.ByteStream(body))


# What the server does, and the kind of error that must come of it.
FAULTS: dict[str, tuple[Handler, str]] = {
    "401": (_answer(401), "auth"),
    "404": (_answer(404), "not_found"),
    "429": (_answer(429, retry_after="3600"), "rate_limited"),
    "500": (_answer(500), "http"),
    "non-JSON": (
        _answer(200, b"<html><body>Sign in</body></html>", content_type="text/html"),
        "body",
    ),
    "time-out": (_time_out, "timeout"),
    "too large": (_too_large, "body"),
}


def build(integration: type[BaseIntegration], settings: Mapping[str, Any], handler: Handler) -> Any:
    """An instance with the host's real clients, whose requests go to `handler` instead."""
    model = settings_model(integration).model_validate(settings)
    guard = guard_for(integration, plain_values(model))
    return integration.from_settings(
        model, clients=Clients(guard, "", httpx.MockTransport(handler))
    )


class DeclarationContract:
    """For any integration, also one that makes no HTTP request."""

    integration: ClassVar[type[BaseIntegration]]
    # Valid settings, with a value of at least 8 characters for each secret.
    settings: ClassVar[Mapping[str, Any]] = {}

    def test_every_tool_and_argument_is_described(self) -> None:
        tools = tools_of(self.integration)
        bare = [f"{name}: {part}" for name, spec in tools.items() for part in spec.undescribed]
        assert not bare, f"Describe these in the docstring, arguments under `Args:`. {bare}"

    def test_every_limit_has_a_maximum(self) -> None:
        for name, spec in tools_of(self.integration).items():
            limit = spec.input_schema["properties"].get("limit", {"maximum": 0})
            assert "maximum" in str(limit).lower(), (
                f"{name} must cap its limit, as in `limit: Annotated[int, Field(ge=1, le=50)]`."
            )

    def test_its_label_needs_no_request_and_shows_no_secret(self) -> None:
        instance = build(
            self.integration, self.settings, lambda _: pytest.fail("It sent a request.")
        )
        label = instance.instance_name()
        assert label, "instance_name() returned nothing."
        assert not instance._host_clients.guard.scrubber.finds(f"{label} {instance!r}"), (
            "instance_name() or repr() shows a secret."
        )


class IntegrationContract(DeclarationContract):
    """Runs each tool and each method that the host calls against each kind of failing server."""

    # Arguments by tool, for those that require any.
    arguments: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    # Other kinds that are right here, by fault, such as {"404": {"config"}}.
    other_kinds: ClassVar[Mapping[str, set[str]]] = {}

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "operation" in metafunc.fixturenames:
            own = [name for name in _HOST_CALLS if hasattr(self.integration, name)]
            if self.integration.verify is not BaseIntegration.verify:
                own.append("verify")
            metafunc.parametrize("operation", [*own, *tools_of(self.integration)])

    @pytest.mark.parametrize("fault", FAULTS)
    def test_a_failure_is_typed_and_leaks_no_secret(
        self, operation: str, fault: str, caplog: pytest.LogCaptureFixture
    ) -> None:
        caplog.set_level(logging.DEBUG)
        for library in ("httpx", "httpx2", "httpx_retries"):
            caplog.set_level(logging.WARNING, library)  # As on the host: below this they log URLs.
        caplog.handler.setLevel(logging.DEBUG)
        handler, kind = FAULTS[fault]

        error, instance, _ = self._attempt(operation, handler)

        assert error, f"{operation} reported success although the server failed ({fault})."
        assert error.kind in {kind, *self.other_kinds.get(fault, ())}, (
            f"The kind should be {kind!r}, but is {error.kind!r}. If that is right for this "
            f"system, say so in `other_kinds`. The error: {error.message}"
        )
        assert not instance._host_clients.guard.scrubber.finds(f"{error.message} {caplog.text}"), (
            f"{operation} put a secret in its error or in the log."
        )

    def test_no_write_is_sent_twice(self, operation: str) -> None:
        _, _, sent = self._attempt(operation, _time_out)

        unsafe = [(r.method, r.url, r.content) for r in sent if r.method not in ("GET", "HEAD")]
        assert len(unsafe) == len(set(unsafe)), f"{operation} sent a write again after a time-out."

    def test_a_read_changes_nothing(self, operation: str) -> None:
        spec = tools_of(self.integration).get(operation)
        if spec and spec.options.writes:
            return
        # Replies that succeed let it get past a first request. POST is left out: searches use it.
        for handler in (_time_out, _answer(200, b"{}"), _answer(200, b"[]")):
            changes = {r.method for r in self._attempt(operation, handler)[2]} & _CHANGING
            assert not changes, f"{operation} counts as a read, but sent {', '.join(changes)}."

    def _attempt(
        self, operation: str, handler: Handler
    ) -> tuple[IntegrationError | None, Any, list[httpx.Request]]:
        sent: list[httpx.Request] = []

        def record(request: httpx.Request) -> httpx.Response:
            sent.append(request)
            return handler(request)

        instance = build(self.integration, self.settings, record)
        spec = tools_of(self.integration).get(operation)
        try:
            keywords = spec.validate(self.arguments.get(operation, {})) if spec else {}
        except ValidationError as invalid:
            wrong = "; ".join(
                f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors()
            )
            raise AssertionError(
                f"Give {type(self).__name__}.arguments[{operation!r}] valid arguments. {wrong}"
            ) from None

        def run() -> None:
            writing.set(bool(spec and spec.options.writes))
            value = getattr(instance, operation)(**keywords)
            if operation == "checks":
                value = [item for _, observe in value for item in observe()]
            if inspect.isawaitable(value) or isinstance(value, AsyncIterable):
                value = asyncio.run(_finish(value, instance))
            items = list(value) if isinstance(value, Iterator | list) else []
            # A listing may report the failure as a gap, as long as it does not pass for whole.
            if gap := next((item for item in items if isinstance(item, Incomplete)), None):
                assert not gap.expected and not any(isinstance(item, Record) for item in items), (
                    f"{operation} made records, or an expected gap, of a failing server's reply."
                )
                raise IntegrationError("body", gap.reason)

        with ThreadPoolExecutor(1) as thread:
            error = thread.submit(run).exception()
        assert sent, f"It sent no request through self.http. Check `arguments`. ({error!r})"
        return as_integration_error(error) if error else None, instance, sent


async def _finish(value: Any, instance: Any) -> Any:
    try:
        return [item async for item in value] if isinstance(value, AsyncIterable) else await value
    finally:
        await instance.aclose()
        await instance._host_clients.aclose()
