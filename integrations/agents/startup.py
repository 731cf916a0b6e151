"""Setting Django up in a script, which has no server or command to do it."""

import os
from importlib.util import find_spec
from pathlib import Path

import django
from django.apps import apps
from django.conf import settings


def set_up_django() -> None:
    if apps.ready or apps.loading:
        return
    _refuse_another_project()
    if not settings.configured:
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    django.setup()


def _refuse_another_project() -> None:
    """Python looks in the script's folder first, and `project` is a common name."""
    found, ours = find_spec("project"), Path(__file__).parents[2] / "project" / "__init__.py"
    if found and found.origin and Path(found.origin).resolve() != ours.resolve():
        raise ImportError(
            f"{found.origin} hides Tidegate's own package `project`. Rename it, or keep the "
            "script in another folder."
        )
