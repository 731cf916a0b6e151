from typing import Any

from django.core.management import BaseCommand
from django.db import connection

from .. import background


class Command(BaseCommand):
    help = "Runs Celery's scheduler, once `tidegate serve` has set up the database."

    def handle(self, *_: Any, **options: Any) -> None:
        background.wait_for_database()
        connection.close()
        print("The scheduler is running.", flush=True)
        background.run(background.beat)
