"""The `tidegate` command, which is also `manage.py`."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "project.settings"
    try:
        execute_from_command_line(["tidegate", *sys.argv[1:]])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
