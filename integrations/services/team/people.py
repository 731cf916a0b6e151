"""The people who can sign in."""

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ...models import Guest, Membership, Standing
from .. import revision
from ..access import Caller, find, memberships_of
from ..refusals import Conflict, Forbidden, Invalid
from . import history, links, lookup

_SUPERUSERS_ONLY = "Only an administrator of this whole installation can manage people."


def require_superuser(caller: Caller) -> None:
    if not caller.is_superuser:
        raise Forbidden(_SUPERUSERS_ONLY)


def lock_as_superuser(caller: Caller) -> None:
    """Changes to people take turns, and the one before may have taken the caller's right."""
    require_superuser(caller)
    revision.lock()
    if not _superusers().filter(pk=caller.require_person().pk).exists():
        raise Forbidden(_SUPERUSERS_ONLY)


def listed(caller: Caller) -> QuerySet[User]:
    require_superuser(caller)
    return User.objects.select_related("guest")


def roles(caller: Caller, user: User) -> QuerySet[Membership]:
    """Their own, and those of their groups."""
    require_superuser(caller)
    return memberships_of(user).select_related("data_set", "group").order_by("data_set__name", "pk")


@transaction.atomic
def add(caller: Caller, user: User, standing: Standing) -> None:
    lock_as_superuser(caller)
    enrol(caller, user, standing)


def enrol(caller: Caller, user: User, standing: Standing, **details: str) -> None:
    """Save a new person. For a service that holds the lock and has checked the right."""
    if lookup.alike(User.objects.all(), "username", user.username):
        raise Invalid.field("username", "A user with that username already exists.")
    _save_with(user, standing)
    history.record(caller, None, "person.created", user, standing=standing, **details)


@transaction.atomic
def set_standing(caller: Caller, user: User, standing: Standing) -> None:
    lock_as_superuser(caller)
    change_standing(caller, find(User.objects.all(), user.pk), standing)
    _keep_a_superuser()
    links.delete_lapsed(caller)


def change_standing(caller: Caller, user: User, standing: Standing, **details: str) -> None:
    """For a service that holds the lock and has checked the right."""
    if (before := Standing.of(user)) != standing:
        _save_with(user, standing)
        change = history.differences({"standing": before}, {"standing": standing})
        history.record(caller, None, "person.changed", user, **change, **details)


@transaction.atomic
def deactivate(caller: Caller, user: User) -> None:
    """Sessions and keys are deleted, so that reactivating brings back none that was stolen."""
    lock_as_superuser(caller)
    if not _set_active(user, False):
        return
    _keep_a_superuser()
    keys = [str(key) for key in user.api_keys.all()]
    user.api_keys.all().delete()
    _end_sessions(user)
    history.record(caller, None, "person.deactivated", user, revoked_keys=keys)
    links.delete_lapsed(caller)


@transaction.atomic
def reactivate(caller: Caller, user: User) -> None:
    lock_as_superuser(caller)
    if _set_active(user, True):
        history.record(caller, None, "person.reactivated", user)


def _set_active(user: User, is_active: bool) -> bool:
    """Whether that is a change."""
    revision.bump()
    return bool(
        User.objects.filter(pk=user.pk, is_active=not is_active).update(is_active=is_active)
    )


def _save_with(user: User, standing: Standing) -> None:
    user.is_superuser = standing == Standing.SUPERUSER
    user.save(update_fields=["is_superuser"] if user.pk else None)
    if standing == Standing.GUEST:
        Guest.objects.get_or_create(user=user)
    else:
        Guest.objects.filter(user=user).delete()


def _end_sessions(user: User) -> None:
    # Django keeps a session's owner only inside its encoded data.
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


def _superusers() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True, is_active=True)


def _keep_a_superuser() -> None:
    if not _superusers().exists():
        raise Conflict("This installation needs an administrator. Make someone else one first.")
