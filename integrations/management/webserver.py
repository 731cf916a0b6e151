"""Uvicorn, looking after the other processes from its own loop to spare a supervisor's memory."""

import errno
import logging
import socket
from collections.abc import Callable, Sequence

import uvicorn
from django.core.management import CommandError

from .children import Child
from .protocol import BoundedProtocol
from .stopping import stop_request

logger = logging.getLogger(__name__)

REQUEST_GRACE_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandError(
                f"Port {port} is in use. Stop what is running there, or choose another with --port."
            ) from None
        raise CommandError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


class WebServer(uvicorn.Server):
    def __init__(
        self, children: Sequence[Child] = (), on_ready: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(
            uvicorn.Config(
                "project.asgi:application",
                lifespan="on",
                http=BoundedProtocol,
                ws="none",
                access_log=False,  # Paths hold one-time tokens.
                log_config=None,
                server_header=False,
                timeout_graceful_shutdown=REQUEST_GRACE_SECONDS,
            )
        )
        self._children = children
        self._on_ready = on_ready
        self._has_failed = False
        # Uvicorn repeats a signal once it has shut down, which must not cut short the rest.
        self._stop = stop_request()

    def run_until_stopped(self, listener: socket.socket) -> bool:
        """Whether it ended because it was asked to."""
        try:
            self.run([listener])
        finally:
            self._ask_children_to_stop()
            for child in self._children:
                child.wait()
        return self.started and not self._has_failed

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._on_ready()

    async def on_tick(self, counter: int) -> bool:
        if await super().on_tick(counter) or self._stop.is_set():
            return True
        for child in self._children:
            if not child.keep_running():
                logger.error("The %s keeps dying, so Tidegate stops.", child.name)
                self._has_failed = True
        return self._has_failed

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._ask_children_to_stop()
        await super().shutdown(sockets)

    def _ask_children_to_stop(self) -> None:
        for child in self._children:
            child.ask_to_stop()
