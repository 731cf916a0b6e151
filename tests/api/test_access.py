import pytest
from django.contrib.auth.models import Group

from integrations.sdk import Record
from tests.host import client_for
from tests.plugins import Remote, scripted_source

pytestmark = pytest.mark.database

# What each needs at least. The one that deletes the connection comes last.
ACTIONS = [
    ("viewer", "GET", "connections/", None),
    ("viewer", "GET", "runs/", None),
    ("viewer", "GET", "agents/", None),
    ("viewer", "GET", "members/", None),
    ("operator", "POST", "connections/{id}/verify/", {}),
    ("operator", "POST", "connections/{id}/sync/", {}),
    ("admin", "POST", "connections/{id}/verify/", {"config": {}}),
    ("admin", "POST", "connections/verify/", {"integration": "scripted"}),
    ("admin", "POST", "connections/", {"integration": "scripted"}),
    ("admin", "PATCH", "connections/{id}/", {"name": "New"}),
    ("admin", "POST", "agents/", {"name": "New"}),
    ("admin", "POST", "members/", {"user": "root", "role": "admin"}),
    ("admin", "PATCH", "", {"name": "New"}),
    ("admin", "DELETE", "connections/{id}/", None),
    ("admin", "DELETE", "", None),
]
RANKS = ["agent", "viewer", "operator", "admin"]


@pytest.fixture
def source(space, register):
    scripted = scripted_source()
    scripted.listing = [Record("a")]
    register(scripted, Remote)
    return space.connect("scripted")


@pytest.mark.parametrize("who", [None, *RANKS])
def test_each_role_can_do_just_its_share(space, source, who):
    client = space.agent() if who == "agent" else space.member(who).api

    for needed, method, path, body in ACTIONS:
        response = client.request(method, path.format(id=source["id"]), json=body)
        if who and RANKS.index(who) >= RANKS.index(needed):
            assert response.is_success, (method, path, response.text)
        else:
            assert response.status_code == (403 if who else 404), (method, path)


def test_a_viewer_may_resolve_but_not_call(space, source, upstream):
    space.connect("remote", base_url=upstream.url)
    viewer = space.member("viewer").api

    assert viewer.get("resolve/lookup/").status_code == 200
    assert viewer.post("resolve/lookup/read/").status_code == 403
    assert upstream.seen == []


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
