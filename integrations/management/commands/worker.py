from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand
from django.db import connection

from ...models import Installation
from ...services.storage import vault
from .. import background, children


class Command(BaseCommand):
    help = "Runs a Celery worker, once `tidegate serve` has set up the database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--beat", action="store_true", help="Run the scheduler too.")
        children.add_arguments(parser)

    def handle(self, *_: Any, beat: bool, child: bool, **options: Any) -> None:
        if child:
            children.stop_with_parent()
        else:
            background.wait_for_database()
            # Only `serve` settles the key: one made here might exist on no other host.
            if Installation.get().key_fingerprint and (problem := vault.key_problem()):
                self.stderr.write(problem)
            connection.close()
            print("The worker is running.", flush=True)
        background.run(background.worker, *([background.beat] if beat else []))
