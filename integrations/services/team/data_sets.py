"""Data sets, and who has which role in them."""

from typing import Any

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import Q, QuerySet

from ...models import DataSet, Membership, Role
from .. import revision
from ..access import Access, Caller, enter, find
from ..names import clean_name, free_slug
from ..refusals import Conflict, Forbidden, Invalid
from ..sync import runs
from . import history, links, lookup

MAX_AUDIT_DAYS = 3650


def lock_as_admin(access: Access) -> None:
    """Changes take turns, and the one before may have taken the caller's role."""
    access.require(Role.ADMIN)
    revision.lock()
    user = User.objects.filter(pk=access.caller.require_person().pk, is_active=True).first()
    if user is None:
        raise Forbidden("Your account has been deactivated.")
    enter(Caller(user=user), access.data_set.slug).require(Role.ADMIN)


@transaction.atomic
def create(caller: Caller, name: str) -> DataSet:
    user = caller.require_person()
    if caller.is_guest:
        raise Forbidden(
            "A guest cannot create data sets. An administrator of this installation can allow it."
        )
    name = clean_name(name)
    revision.lock()
    slug = free_slug(name, DataSet.objects.all(), length=40, fallback="data-set")
    data_set = DataSet.objects.create(name=name, slug=slug)
    history.record(caller, data_set, "data_set.created", data_set)
    give_role(caller, data_set, user, Role.ADMIN)
    return data_set


@transaction.atomic
def rename(access: Access, name: str) -> None:
    lock_as_admin(access)
    _change(access, "data_set.renamed", "name", clean_name(name))


@transaction.atomic
def stop_writes(access: Access, stopped: bool) -> None:
    """Any operator can pull the brake. Only an admin can release it."""
    if stopped:
        access.require(Role.OPERATOR)
        revision.lock()
    else:
        lock_as_admin(access)
    _change(access, "writes.stopped" if stopped else "writes.resumed", "writes_stopped", stopped)


@transaction.atomic
def keep_audit_for(access: Access, days: int) -> None:
    lock_as_admin(access)
    if not 1 <= days <= MAX_AUDIT_DAYS:
        raise Invalid.field("audit_days", f"Give 1 to {MAX_AUDIT_DAYS} days.")
    _change(access, "data_set.changed", "audit_days", days)


@transaction.atomic
def delete(access: Access) -> None:
    lock_as_admin(access)
    data_set = access.data_set
    for connection in data_set.connections.all():
        runs.cancel_active(connection, "The data set was deleted.")
    history.record(access.caller, None, "data_set.deleted", data_set, slug=data_set.slug)
    data_set.delete()


def members(access: Access) -> QuerySet[Membership]:
    access.require(Role.VIEWER)
    return access.data_set.memberships.select_related("user", "group")


def candidates(access: Access) -> tuple[list[str], list[str]]:
    """The names of the people and of the groups to suggest as members."""
    # A guest is not shown who else works here.
    if not access.can_administer or access.caller.is_guest:
        return [], []
    users = User.objects.filter(is_active=True).exclude(membership__data_set=access.data_set)
    groups = Group.objects.exclude(membership__data_set=access.data_set)
    return (
        sorted(users.values_list("username", flat=True), key=str.casefold),
        sorted(groups.values_list("name", flat=True), key=str.casefold),
    )


@transaction.atomic
def set_role(access: Access, role: str, *, user: str = "", group: str = "") -> Membership:
    """Give the user or the group of that name a role, replacing any that it has."""
    lock_as_admin(access)
    if bool(user) == bool(group):
        raise Invalid.field("user", "Name either a user or a group.")
    who: User | Group
    if user:
        who = lookup.require_named(User.objects.all(), "username", user)
    else:
        who = lookup.require_named(Group.objects.all(), "name", group)
    membership = give_role(access.caller, access.data_set, who, role)
    _keep_an_admin(access)
    links.delete_lapsed(access.caller)
    return membership


def give_role(caller: Caller, data_set: DataSet, who: User | Group, role: str) -> Membership:
    """For a service that holds the lock and has checked the right."""
    kind = "group" if isinstance(who, Group) else "user"
    holder: dict[str, Any] = {kind: who}
    before = data_set.memberships.filter(**holder).values_list("role", flat=True).first()
    membership, _ = data_set.memberships.update_or_create(defaults={"role": role}, **holder)
    if change := history.differences({"role": before}, {"role": role}):
        history.record(caller, data_set, "role.set", who, kind=kind, **change)
    return membership


@transaction.atomic
def remove_member(access: Access, membership: Membership) -> None:
    lock_as_admin(access)
    take_role(access.caller, find(members(access), membership.pk))
    _keep_an_admin(access)
    links.delete_lapsed(access.caller)


def take_role(caller: Caller, membership: Membership) -> None:
    """For a service that holds the lock and has checked the right."""
    kind = "group" if membership.group else "user"
    change = history.differences({"role": membership.role}, {})
    history.record(caller, membership.data_set, "role.removed", membership, kind=kind, **change)
    membership.delete()


def _change(access: Access, action: str, field: str, value: object) -> None:
    data_set = access.data_set
    before = getattr(find(DataSet.objects.all(), data_set.pk), field)
    setattr(data_set, field, value)
    if value != before:
        data_set.save(update_fields=[field])
        change = history.differences({field: before}, {field: value})
        history.record(access.caller, data_set, action, data_set, **change)


def _keep_an_admin(access: Access) -> None:
    can_sign_in = Q(user__is_active=True) | Q(group__user__is_active=True)
    has_admin = access.data_set.memberships.filter(can_sign_in, role=Role.ADMIN).exists()
    if not has_admin and not access.caller.is_superuser:
        raise Conflict("A data set needs an admin. Give someone else that role first.")
