"""The one-time link that creates the first administrator."""

import secrets

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from ...models import Installation, Standing
from .. import revision
from ..access import Caller
from ..refusals import NotFound
from . import people
from .keys import digest


def is_needed() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def new_link() -> str:
    """Earlier links stop working."""
    token = secrets.token_urlsafe(24)
    Installation.set(setup_token_hash=digest(token))
    return f"{settings.PUBLIC_URL}/setup/{token}/"


def check(token: str) -> None:
    if not is_needed() or not Installation.objects.filter(setup_token_hash=digest(token)).exists():
        raise NotFound("This link has been used, or a later start has printed a newer one.")


@transaction.atomic
def create_administrator(token: str, user: User) -> None:
    """Of two people who try at once, one is refused."""
    revision.lock()
    check(token)
    Installation.set(setup_token_hash="")
    people.enrol(Caller(user=user), user, Standing.SUPERUSER)
