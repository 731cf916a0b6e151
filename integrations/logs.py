"""Log lines: what each is about, and no secret of an open connection, whoever writes the line."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from weakref import WeakSet

from .sdk.scrubbing import Scrubber

request_id: ContextVar[str] = ContextVar("request_id", default="")
_run_id: ContextVar[int] = ContextVar("run_id", default=0)

_scrubbers: WeakSet[Scrubber] = WeakSet()
_lock = threading.Lock()


def hide_from_logs(scrubber: Scrubber) -> None:
    with _lock:
        _scrubbers.add(scrubber)


@contextmanager
def during_run(pk: int) -> Iterator[None]:
    token = _run_id.set(pk)
    try:
        yield
    finally:
        _run_id.reset(token)


def name_the_route(record: logging.LogRecord) -> bool:
    """A filter for Django's line about a failed request, whose path may hold a one-time token."""
    if request := getattr(record, "request", None):
        route = f"/{request.resolver_match.route}" if request.resolver_match else "a request"
        record.msg = "Answered %s to %s %s"
        record.args = (getattr(record, "status_code", 500), request.method, route)
    return True


class ScrubbingFormatter(logging.Formatter):
    """Text. Its format may use `%(about)s`."""

    def format(self, record: logging.LogRecord) -> str:
        record.about = "".join(f" {name}={value}" for name, value in _about().items())
        # Indented, so that outside text cannot pass for a line of its own.
        return "\n  ".join(_scrubbed(super().format(record)).splitlines())


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Scrubbed first: escaping would respell a secret, and a mask could break the JSON.
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _scrubbed(record.getMessage()),
            **_about(),
        }
        if record.exc_info:
            line["exception"] = _scrubbed(self.formatException(record.exc_info))
        return json.dumps(line)


def _about() -> dict[str, str | int]:
    known: dict[str, str | int] = {"request_id": request_id.get(), "run_id": _run_id.get()}
    return {name: value for name, value in known.items() if value}


def _scrubbed(text: str) -> str:
    with _lock:
        scrubbers = list(_scrubbers)
    for scrubber in scrubbers:
        text = scrubber.message(text)
    return text
