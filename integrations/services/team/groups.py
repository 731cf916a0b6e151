"""Groups of people. A group's role in a data set is the role of everyone in it."""

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import QuerySet

from ...models import Membership
from ..access import Caller, find
from ..names import clean_name
from ..refusals import Invalid
from . import data_sets, history, links, lookup
from .people import lock_as_superuser, require_superuser


def listed(caller: Caller) -> QuerySet[Group]:
    require_superuser(caller)
    return Group.objects.all()


def roles(caller: Caller, group: Group) -> QuerySet[Membership]:
    require_superuser(caller)
    return group.membership_set.select_related("data_set").order_by("data_set__name", "pk")


@transaction.atomic
def create(caller: Caller, name: str) -> Group:
    lock_as_superuser(caller)
    group = Group.objects.create(name=_free_name(name, Group.objects.all()))
    history.record(caller, None, "group.created", group)
    return group


@transaction.atomic
def rename(caller: Caller, group: Group, name: str) -> None:
    group = _locked(caller, group)
    before, group.name = group.name, _free_name(name, Group.objects.exclude(pk=group.pk))
    if group.name != before:
        group.save()
        change = history.differences({"name": before}, {"name": group.name})
        history.record(caller, None, "group.changed", group, **change)


@transaction.atomic
def delete(caller: Caller, group: Group) -> None:
    group = _locked(caller, group)
    for each in roles(caller, group):
        data_sets.take_role(caller, each)
    people = sorted(user.username for user in group.user_set.all())
    history.record(caller, None, "group.deleted", group, people=people)
    group.delete()
    links.delete_lapsed(caller)


@transaction.atomic
def add_person(caller: Caller, group: Group, username: str) -> User:
    group = _locked(caller, group)
    user = lookup.require_named(User.objects.all(), "username", username)
    if not group.user_set.contains(user):
        group.user_set.add(user)
        history.record(caller, None, "group.changed", group, added=user.username)
    return user


@transaction.atomic
def remove_person(caller: Caller, group: Group, user: User) -> None:
    group = _locked(caller, group)
    if group.user_set.contains(user):
        group.user_set.remove(user)
        history.record(caller, None, "group.changed", group, removed=user.username)
        links.delete_lapsed(caller)


def _locked(caller: Caller, group: Group) -> Group:
    lock_as_superuser(caller)
    return find(Group.objects.all(), group.pk)


def _free_name(typed: str, others: QuerySet[Group]) -> str:
    name = clean_name(typed)
    if lookup.alike(others, "name", name):
        raise Invalid.field("name", "There is already a group of that name.")
    return name
