"""Data sets, and who has which role in them."""

from typing import Any

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import QuerySet

from ...models import DataSet, Membership, Role
from .. import revision
from ..access import Access, Caller, Row
from ..names import clean_name, free_slug
from ..refusals import Conflict, Invalid
from ..sync import runs

MAX_AUDIT_DAYS = 3650


@transaction.atomic
def create(caller: Caller, name: str) -> DataSet:
    user, name = caller.require_person(), clean_name(name)
    revision.lock()
    slug = free_slug(name, DataSet.objects.all(), length=40, fallback="data-set")
    data_set = DataSet.objects.create(name=name, slug=slug)
    data_set.memberships.create(user=user, role=Role.ADMIN)
    return data_set


def rename(access: Access, name: str) -> None:
    access.require(Role.ADMIN)
    access.data_set.name = clean_name(name)
    access.data_set.save(update_fields=["name"])


def stop_writes(access: Access, stopped: bool) -> None:
    """Any operator can pull the brake. Only an admin can release it."""
    access.require(Role.OPERATOR if stopped else Role.ADMIN)
    access.data_set.writes_stopped = stopped
    access.data_set.save(update_fields=["writes_stopped"])


def keep_audit_for(access: Access, days: int) -> None:
    access.require(Role.ADMIN)
    if not 1 <= days <= MAX_AUDIT_DAYS:
        raise Invalid.field("audit_days", f"Give 1 to {MAX_AUDIT_DAYS} days.")
    access.data_set.audit_days = days
    access.data_set.save(update_fields=["audit_days"])


@transaction.atomic
def delete(access: Access) -> None:
    access.require(Role.ADMIN)
    revision.lock()
    for connection in access.data_set.connections.all():
        runs.cancel_active(connection, "The data set was deleted.")
    access.data_set.delete()


def members(access: Access) -> QuerySet[Membership]:
    access.require(Role.VIEWER)
    return access.data_set.memberships.select_related("user", "group")


@transaction.atomic
def set_role(access: Access, role: str, *, user: str = "", group: str = "") -> Membership:
    """Give the user or the group of that name a role, replacing any that it has."""
    access.require(Role.ADMIN)
    if bool(user) == bool(group):
        raise Invalid.field("user", "Name either a user or a group.")
    who: dict[str, Any]
    if user:
        who = {"user": _named(User.objects.all(), "username", user)}
    else:
        who = {"group": _named(Group.objects.all(), "name", group)}
    membership, _ = access.data_set.memberships.update_or_create(defaults={"role": role}, **who)
    _keep_an_admin(access)
    return membership


@transaction.atomic
def remove_member(access: Access, membership: Membership) -> None:
    access.require(Role.ADMIN)
    membership.delete()
    _keep_an_admin(access)


def _named(rows: QuerySet[Row], field: str, name: str) -> Row:
    for lookup in (field, f"{field}__iexact"):
        if len(found := list(rows.filter(**{lookup: name.strip()})[:2])) == 1:
            return found[0]
    kind = str(rows.model._meta.model_name)
    raise Invalid.field(kind, f"There is no {kind} of that name.")


def _keep_an_admin(access: Access) -> None:
    has_admin = access.data_set.memberships.filter(role=Role.ADMIN).exists()
    if not has_admin and not access.caller.is_superuser:
        raise Conflict("A data set needs an admin. Give someone else that role first.")
