"""Setting Django up in a script, which has no server or command to do it."""

import os

import django
from django.apps import apps
from django.conf import settings


def set_up_django() -> None:
    if apps.ready or apps.loading:
        return
    if not settings.configured:
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    django.setup()
