"""One value that changes whenever something that the gate keeps in memory does."""

import uuid
from typing import Any

from django.contrib.auth.models import Group, User
from django.db import connection
from django.db.models.signals import m2m_changed, post_delete, post_save

from ..models import Agent, ApiKey, Connection, DataSet, Grant, Installation, Membership


def watch_models() -> None:
    for model in (Agent, ApiKey, Connection, DataSet, Grant, Group, Membership, User):
        post_save.connect(_on_change, model)
        post_delete.connect(_on_change, model)
    m2m_changed.connect(_on_change, User.groups.through)


def bump() -> None:
    """Saving or deleting a watched model does this. `QuerySet.update` does not."""
    # Random rather than counted, so that a restored backup cannot repeat a value.
    Installation.set(revision=uuid.uuid4().hex)


def lock() -> None:
    """Make other writers that take this lock, or bump, wait until the transaction ends."""
    Installation.objects.select_for_update().first()


def current() -> str:
    # Read for every call, and the ORM would cost ten times as much.
    with connection.cursor() as cursor:
        cursor.execute("SELECT revision FROM integrations_installation")
        row = cursor.fetchone()
    return str(row[0]) if row else ""


def _on_change(update_fields: frozenset[str] | None = None, **_: Any) -> None:
    if update_fields != frozenset({"last_login"}):
        bump()
