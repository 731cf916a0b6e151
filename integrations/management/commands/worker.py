from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand
from django.db import connection

from .. import background, children, limits
from ..hosts import Host


class Command(BaseCommand):
    help = "Runs a Celery worker, once `tidegate serve` has set up the database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--beat", action="store_true", help="Run the scheduler too.")
        children.add_arguments(parser)

    def handle(self, *_: Any, beat: bool, child: bool, **options: Any) -> None:
        limits.allow_many_files()
        if child:
            children.stop_with_parent()
        else:
            background.wait_for_database()
            background.wait_for_key()
            Host(signs_sessions=False).keep_looking()
            connection.close()
            print("The worker is running.", flush=True)
        background.run(background.worker, *([background.beat] if beat else []))
