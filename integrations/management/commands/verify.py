import json
import sys
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

from django import db
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ...models import Connection, DataSet
from ...services.connecting import verification
from ..base import InstallationCommand, connections_of, data_set_named, enter

PROBES_AT_ONCE = 16


class Command(InstallationCommand):
    help = "Tests connections, and exits with 1 if any fails."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("data_set", nargs="?", metavar="DATA_SET", help="Default: all.")
        parser.add_argument("connection", nargs="?", metavar="CONNECTION", help="Default: all.")
        parser.add_argument("--json", action="store_true", help="Print JSON instead of a table.")

    def handle(self, *_: Any, data_set: str | None, connection: str | None, **options: Any) -> None:
        chosen = (
            DataSet.objects.order_by("slug") if data_set is None else [data_set_named(data_set)]
        )
        connections = [each for one in chosen for each in connections_of(one, connection)]
        if connection is None:
            # A pause is how people say that a system is known to be away.
            connections = [each for each in connections if each.status != Connection.Status.PAUSED]
        with ThreadPoolExecutor(PROBES_AT_ONCE) as pool:
            results = list(pool.map(_probe, connections))
        if options["json"]:
            self.stdout.write(json.dumps(results, indent=2))
        elif results:
            Console().print(_table(results))
        else:
            self.stdout.write("There are no active connections to test.")
        if not all(result["ok"] for result in results):
            sys.exit(1)


def _probe(connection: Connection) -> dict[str, Any]:
    try:
        verdict = verification.verify(enter(connection.data_set), connection)
    finally:
        db.connection.close()
    return {"data_set": connection.data_set.slug, "connection": connection.slug, **asdict(verdict)}


def _table(results: list[dict[str, Any]]) -> Table:
    names = (Column(title, no_wrap=True) for title in ("Data set", "Connection", "Result"))
    table = Table(*names, Column("Detail", overflow="fold"), box=None, pad_edge=False)
    for result in results:
        outcome = Text("ok", "green") if result["ok"] else Text(f"failed: {result['kind']}", "red")
        # As Text, so that brackets in what a server says are not read as markup.
        table.add_row(result["data_set"], result["connection"], outcome, Text(result["detail"]))
    return table
