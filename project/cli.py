"""The `tidegate` command, which is also `manage.py`."""

import gc
import os
import signal
import sys

import django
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
        _load()
        execute_from_command_line(["tidegate", *arguments])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except DatabaseError:
        if problem := database.problem():
            sys.exit(problem)
        raise
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _load() -> None:
    """What this loads never dies, and looking for garbage in it would take a sixth of a start."""
    gc.disable()
    django.setup()
    gc.freeze()
    gc.enable()
