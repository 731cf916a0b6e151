"""Who is asking, and what they may do in a data set."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet

from ..models import Agent, Connection, DataSet, Grant, Membership, Role, Standing
from ..registry import registry
from ..sdk.addresses import Reach
from .plain import storable
from .refusals import Forbidden, NotFound


@dataclass(frozen=True)
class Caller:
    """A person or an agent, and the key that they used, if any."""

    user: User | None = None
    agent: Agent | None = None
    key_id: int | None = None

    def __str__(self) -> str:
        return str(self.agent or self.user)

    @property
    def is_superuser(self) -> bool:
        return self.user is not None and self.user.is_superuser

    @property
    def is_guest(self) -> bool:
        return self.user is not None and Standing.of(self.user) == Standing.GUEST

    @property
    def reach(self) -> Reach:
        """The furthest that an address which they save may lead."""
        return Reach.PRIVATE if self.is_superuser else Reach.LISTED

    def require_person(self) -> User:
        if self.user is None:
            raise Forbidden("An agent's key cannot do this. Use a person's key.")
        return self.user


@dataclass(frozen=True)
class Access:
    """A caller inside a data set. A person has a role; an agent has grants."""

    caller: Caller
    data_set: DataSet
    role: Role | None = None
    grants: tuple[Grant, ...] = ()

    @property
    def can_operate(self) -> bool:
        return self.role in (Role.OPERATOR, Role.ADMIN)

    @property
    def can_administer(self) -> bool:
        return self.role == Role.ADMIN

    @property
    def sees_everything(self) -> bool:
        return self.role is not None or any(grant.covers_everything for grant in self.grants)

    def require(self, role: Role) -> None:
        self.caller.require_person()
        if self.role is None or self.role.rank < role.rank:
            raise Forbidden(f"This needs the {role} role in {self.data_set}. Yours is {self.role}.")

    def connections(self) -> QuerySet[Connection]:
        """All of them for a person, the granted ones for an agent."""
        everything = self.data_set.connections.all()
        if self.sees_everything:
            return everything
        types = {grant.integration_type for grant in self.grants}
        of_types = [e.id for e in registry().integrations.values() if types & e.types.keys()]
        named = [grant.connection_id for grant in self.grants if grant.connection_id]
        return everything.filter(Q(integration__in=of_types) | Q(pk__in=named))


def visible_data_sets(caller: Caller) -> QuerySet[DataSet]:
    if caller.agent:
        return DataSet.objects.filter(pk=caller.agent.data_set_id)
    if caller.is_superuser:
        return DataSet.objects.all()
    return DataSet.objects.filter(pk__in=memberships_of(caller.require_person()).values("data_set"))


def enter(caller: Caller, slug: str) -> Access:
    data_set = visible_data_sets(caller).filter(slug=storable(slug)).first()
    if data_set is None:
        own = f" Yours is {caller.agent.data_set.slug}." if caller.agent else ""
        raise NotFound(f"There is no such data set, or you have no access to it.{own}")
    if caller.agent:
        return Access(caller, data_set, grants=tuple(caller.agent.grants.all()))
    if caller.is_superuser:
        return Access(caller, data_set, Role.ADMIN)
    roles = (
        memberships_of(caller.require_person())
        .filter(data_set=data_set)
        .values_list("role", flat=True)
    )
    return Access(caller, data_set, max(map(Role, roles), key=lambda role: role.rank))


def find[Row: Model](rows: QuerySet[Row], pk: Any) -> Row:
    try:
        found = rows.filter(pk=pk).first()
    except ValueError, ValidationError:
        found = None
    if found is None:
        raise NotFound(f"There is no such {rows.model._meta.verbose_name}.")
    return found


def memberships_of(user: User) -> QuerySet[Membership]:
    return Membership.objects.filter(Q(user=user) | Q(group__in=user.groups.all()))
