import logging
import signal
import sys
import threading
import time
from argparse import ArgumentParser
from typing import Any

from django import db
from django.core.management import CommandError
from django.utils import timezone
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from project import embedded_broker
from project.celery import app

from ...models import Connection, Run
from ...services.access import Access, find
from ...services.sync import engine, runs
from ...services.sync.lease import Lease
from ..base import InstallationCommand, connections_of, data_set_named, enter
from ..stopping import exit_now

POLL_SECONDS = 0.2


class Command(InstallationCommand):
    help = "Syncs in the foreground, and exits with 1 if a run fails. It needs no worker."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("data_set", metavar="DATA_SET")
        parser.add_argument(
            "connection", nargs="?", metavar="CONNECTION", help="Default: each active source."
        )
        parser.add_argument(
            "--full", action="store_true", help="List everything, not only what has changed."
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="Count what would change, and store nothing."
        )

    def handle(self, *_: Any, data_set: str, connection: str | None, **options: Any) -> None:
        access = enter(data_set_named(data_set))
        sources = connections_of(access.data_set, connection)
        if connection is None:
            sources = [each for each in sources if each.syncs and each.status == each.Status.ACTIVE]
        if not sources:
            raise CommandError(f"{access.data_set} has no active connection that syncs.")
        embedded_broker.prepare(app)
        logging.getLogger(engine.__name__).setLevel(logging.WARNING)  # It would repeat our report.
        # SIGINT too, which a shell tells its background jobs to ignore.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, signal.default_int_handler)
        try:
            finished = [
                self._sync(access, source, options["full"], options["dry_run"])
                for source in sources
            ]
        except KeyboardInterrupt:
            engine.hand_back_runs()
            self.stderr.write("Interrupted. A worker or the next `tidegate sync` finishes the run.")
            exit_now(128 + signal.SIGINT)
        if any(run.status in (Run.Status.FAILED, Run.Status.CANCELLED) for run in finished):
            sys.exit(1)

    def _sync(self, access: Access, source: Connection, full: bool, dry_run: bool) -> Run:
        run = _follow(runs.request(access, source, full=full, dry_run=dry_run))
        if full and not run.full:
            # The run was already under way, and listed only the changes.
            return self._sync(access, source, full, dry_run)
        label = f"{source.slug} (dry run)" if dry_run else source.slug
        self.stdout.write(f"{label}: {run.status}, {_counts(run)}. {run.detail}".strip())
        return run


def _follow(run: Run) -> Run:
    """Show a run until it ends, carrying it out here whenever no worker has it."""
    # Sources announce no total, but a full listing is usually as long as the last one.
    expected = run.connection.records.filter(deleted_at=None).count() if run.full else 0
    console = Console(stderr=True)
    columns = (TextColumn(run.connection.slug), BarColumn(20), TextColumn("{task.description}"))
    with Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as progress:
        bar = progress.add_task("", total=expected or None)
        while run.is_active:
            _take_if_free(run)
            time.sleep(POLL_SECONDS)
            run = find(Run.objects.all(), run.pk)
            seen = run.added + run.changed + run.unchanged + run.skipped
            progress.update(bar, completed=seen, description=_counts(run))
    return run


def _take_if_free(run: Run) -> None:
    if run.status == Run.Status.QUEUED:
        if lease := Lease.take_next(pk=run.pk):
            threading.Thread(target=_execute, args=[lease], name="sync", daemon=True).start()
    elif run.lease_expires_at and run.lease_expires_at < timezone.now():
        runs.recover()


def _execute(lease: Lease) -> None:
    try:
        engine.execute(lease)
    finally:
        db.connection.close()


def _counts(run: Run) -> str:
    names = ("added", "changed", "unchanged", "deleted", "skipped")
    return ", ".join(f"{getattr(run, name)} {name}" for name in names)
