import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.contrib.auth.models import User
from django.db import connection

from integrations.models import Event
from integrations.models.people import Standing
from integrations.services.access import Caller
from integrations.services.refusals import Refusal
from integrations.services.team import data_sets, groups, invitations, passwords, people

pytestmark = pytest.mark.database


def successes(*actions):
    """How many are not refused, when all start at once."""
    start = threading.Barrier(len(actions))

    def attempt(action):
        start.wait(30)
        try:
            action()
            return True
        except Refusal:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(len(actions)) as pool:
        return sum(pool.map(attempt, actions))


@pytest.mark.parametrize("whom", ["themselves", "each other"])
@pytest.mark.parametrize(
    "end", [people.deactivate, partial(people.set_standing, standing=Standing.GUEST)]
)
def test_two_superusers_at_once_leave_one(space, end, whom):
    both = [space.user, User.objects.create_superuser("other")]
    targets = both if whom == "themselves" else both[::-1]
    actions = [partial(end, Caller(user=a), b) for a, b in zip(both, targets, strict=True)]
    assert successes(*actions) == 1
    assert User.objects.filter(is_superuser=True, is_active=True).count() == 1


def test_one_link_opened_by_many_at_once_admits_one(space):
    token = invitations.invite_to(space.access, "A colleague", "viewer").split("/")[-2]
    actions = [partial(invitations.accept, token, User(username=name)) for name in "abcd"]
    assert successes(*actions) == 1
    assert User.objects.count() == 2

    passwords.new_reset_link(space.access.caller, space.user)
    assert successes(*[partial(passwords.reset, space.user)] * 3) == 1


@pytest.mark.parametrize("loss", ["left", "group deleted", "deactivated"])
def test_the_gate_follows_from_the_next_call(space, loss):
    caller, person = space.access.caller, space.member(None)
    group = groups.create(caller, "Crew")
    data_sets.set_role(space.access, "viewer", group="Crew")
    assert person.api.get("tools/").status_code == 404
    groups.add_person(caller, group, person.user.username)
    assert person.api.get("tools/").status_code == 200
    {
        "left": lambda: groups.remove_person(caller, group, person.user),
        "group deleted": lambda: groups.delete(caller, group),
        "deactivated": lambda: people.deactivate(caller, person.user),
    }[loss]()
    assert person.api.get("tools/").status_code == (401 if loss == "deactivated" else 404)


def test_an_empty_group_is_not_the_admin_that_a_data_set_needs(space):
    admin = space.member("admin")
    groups.create(space.access.caller, "Nobody")
    data_sets.set_role(space.access, "viewer", user="root")
    data_sets.set_role(admin.access, "admin", group="Nobody")
    recorded = Event.objects.count()
    with pytest.raises(Refusal, match="needs an admin"):
        data_sets.set_role(admin.access, "viewer", user=admin.user.username)
    assert Event.objects.count() == recorded


def test_changes_to_a_data_set_are_recorded_once(space):
    change = {"name": "Notes", "writes_stopped": True, "audit_days": 30}
    for body in (change, change, {"writes_stopped": False}):
        assert space.api.patch("", json=body).status_code == 200
    assert [(e.action, e.details) for e in Event.objects.order_by("pk")][2:] == [
        ("data_set.renamed", {"name": {"before": "Handbook", "after": "Notes"}}),
        ("writes.stopped", {"writes_stopped": {"before": False, "after": True}}),
        ("data_set.changed", {"audit_days": {"before": 90, "after": 30}}),
        ("writes.resumed", {"writes_stopped": {"before": True, "after": False}}),
    ]
    space.api.delete("")
    assert Event.objects.get(action="data_set.deleted").subject == "Notes"
