import socket
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection

from project import address, database, embedded_broker
from project.celery import app

from ...services.storage import vault
from ...services.team import setup
from .. import children, limits
from ..children import Child
from ..hosts import Host
from ..stopping import exit_now
from ..webserver import WebServer, listen

NEEDS_THE_KEY = (
    "Other hosts are running on this database, and this one lacks its encryption key. Set "
    "TIDEGATE_ENCRYPTION_KEYS to their value, or to the text of their encryption.key."
)


class Command(BaseCommand):
    help = "Creates keys, migrates the database, and runs the web server, worker and scheduler."

    def add_arguments(self, parser: ArgumentParser) -> None:
        address.add_arguments(parser)
        parser.add_argument(
            "--workers", type=int, default=1, metavar="N", help="Web processes. Default: 1."
        )
        parser.add_argument(
            "--web-only", action="store_true", help="Leave out the worker and the scheduler."
        )
        children.add_arguments(parser)
        parser.add_argument("--socket", type=int, help=SUPPRESS)

    def handle(self, *_: Any, **options: Any) -> None:
        limits.allow_many_files()
        if options["child"]:
            children.stop_with_parent()
            server, listener = WebServer(), socket.socket(fileno=options["socket"])
        elif options["workers"] < 1:
            raise CommandError("--workers must be 1 or more.")
        else:
            # First, so that a second start by mistake changes nothing, not even the link.
            listener = listen(options["host"], options["port"])
            greeting = self._prepare(options["host"])
            started = _start_children(listener, options["workers"], options["web_only"])
            server = WebServer(started, on_ready=lambda: print(greeting, flush=True))
        was_asked_to_stop = server.run_until_stopped(listener)
        database.checkpoint()
        exit_now(0 if was_asked_to_stop else 1)

    def _prepare(self, host: str) -> str:
        """Make the installation ready, and give what to say once it answers."""
        this = Host(signs_sessions=True)
        if problem := this.disagreements().get("SECRET_KEY"):
            raise CommandError(f"{problem} By default it is in secret.key in the data folder.")
        database.migrate()
        embedded_broker.prepare(app)
        if problem := vault.key_problem():
            # Alone, it starts, so that records stay readable. Beside others, it would fail calls
            # that they can answer.
            if this.others():
                raise CommandError(NEEDS_THE_KEY)
            self.stderr.write(problem)
        this.keep_looking()
        address.remember(settings.DATA_DIR, settings.PUBLIC_URL)
        lines = [
            f"Tidegate is running at {settings.PUBLIC_URL}/ (Ctrl-C stops it).",
            f"Its data folder is {settings.DATA_DIR}",
        ]
        if host in address.EVERY_INTERFACE and "//localhost:" in settings.PUBLIC_URL:
            lines.append("To use it from other machines, set TIDEGATE_PUBLIC_URL.")
        if setup.is_needed():
            lines.append("\nCreate the first administrator with this link, which works once:")
            lines.append(f"\n    {setup.new_link()}\n")
        connection.close()
        return "\n".join(lines)


def _start_children(listener: socket.socket, web_processes: int, web_only: bool) -> list[Child]:
    shared = listener.fileno()
    web = [
        Child("web process", "serve", "--skip-checks", f"--socket={shared}", pass_fds=[shared])
        for _ in range(web_processes - 1)
    ]
    return web if web_only else [*web, Child("worker", "worker", "--skip-checks", "--beat")]
