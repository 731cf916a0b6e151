"""What access means beyond which routes answer. For that, see `tests/routes`."""

import pytest
from django.contrib.auth.models import Group

from integrations.sdk import Record
from tests.host import client_for


@pytest.fixture
def source(space, script):
    script.listing = [Record("a")]
    return space.connect("scripted")


def test_an_agent_sees_only_what_it_was_granted(space, source):
    space.sync(source)
    agent = space.agent(access=None)

    def seen():
        return agent.get("resolve/document-source/").status_code, len(
            agent.get("records/").json()["results"]
        )

    assert seen() == (404, 0)
    assert agent.get(f"records/{space.records()['a']['id']}/").status_code == 404
    space.api.patch(f"agents/{agent.id}/", json={"access": "all"})
    assert seen() == (200, 1)
    space.api.patch(f"agents/{agent.id}/", json={"access": None})
    assert seen() == (404, 0)


def test_data_sets_are_separate(space, source):
    run = space.sync(source)
    other = client_for(space.key).post("data-sets/", json={"name": "Handbook"}).json()["slug"]
    inside = client_for(space.key, f"data-sets/{other}/")
    agent = space.agent()

    assert other == "handbook-2"
    assert inside.get(f"connections/{source['id']}/").status_code == 404
    assert inside.get(f"runs/{run['id']}/").status_code == 404
    assert inside.get(f"records/?connection={source['id']}").json()["results"] == []
    assert client_for(agent.key).get(f"data-sets/{other}/tools/").status_code == 404
    assert client_for(agent.key).post("data-sets/", json={"name": "Mine"}).status_code == 403


def test_revoking_holds_from_the_next_call(space, source):
    agent, person = space.agent(), space.member(None)
    group = Group.objects.create(name="Crew")
    space.api.post("members/", json={"group": "crew", "role": "viewer"})
    person.user.groups.add(group)
    assert agent.get("tools/").status_code == person.api.get("tools/").status_code == 200

    [key] = space.api.get(f"agents/{agent.id}/").json()["keys"]
    space.api.delete(f"agents/{agent.id}/keys/{key['id']}/")
    assert agent.get("tools/").status_code == 401
    assert person.api.get("tools/").status_code == 200
    person.user.groups.clear()
    assert person.api.get("tools/").status_code == 404
    person.user.is_active = False
    person.user.save()
    assert person.api.get("tools/").status_code == 401


def test_the_last_admin_cannot_step_down(space):
    admin = space.member("admin")
    members = {m["user"]: m["id"] for m in admin.api.get("members/").json()["results"]}
    assert admin.api.delete(f"members/{members['root']}/").status_code == 204

    assert admin.api.delete(f"members/{members[admin.user.username]}/").status_code == 409
    assert admin.access.can_administer
