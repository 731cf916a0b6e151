"""The `tidegate` command, which is also `manage.py`."""

import os
import signal
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import DatabaseError

from . import address, database


def main() -> None:
    arguments = sys.argv[1:]
    os.umask(0o077)  # Whatever folder holds the data, other users cannot read its files.
    os.environ["DJANGO_SETTINGS_MODULE"] = "project.settings"
    if arguments[:1] == ["serve"] and not os.environ.get("TIDEGATE_PUBLIC_URL", "").strip():
        os.environ["TIDEGATE_PUBLIC_URL"] = address.url_from(arguments[1:])
    try:
        execute_from_command_line(["tidegate", *arguments])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except DatabaseError:
        if problem := database.problem():
            sys.exit(problem)
        raise
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
