import re
from datetime import datetime, timedelta

import pytest
from django.contrib.auth.models import Group, User
from django.test import Client

from integrations.models import Event
from integrations.services.refusals import Conflict
from integrations.services.team import data_sets, groups, keys, passwords
from tests.web.client import PASSWORD

pytestmark = pytest.mark.django_db

NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def reset_link(root, user):
    return re.search(r"/reset/\w+/[\w-]+/", root.post(f"/people/{user.pk}/reset-link/").text)[0]


def works(link):
    return Client().get(link, follow=True).status_code == 200


def test_reactivating_brings_back_roles_but_no_session_key_or_link(root, member):
    viewer = member("viewer")
    keys.issue(viewer.user)
    link = reset_link(root, viewer.user)
    root.post(f"/people/{viewer.user.pk}/deactivate/")
    assert "Deactivated" in root.get("/people/").text
    assert root.post(f"/people/{viewer.user.pk}/reset-link/").status_code == 409
    root.post(f"/people/{viewer.user.pk}/reactivate/")

    assert viewer.get("connections/").url.startswith("/login/")
    assert not viewer.user.api_keys.exists()
    assert not works(link)
    viewer.force_login(User.objects.get(pk=viewer.user.pk))
    assert viewer.get("connections/").status_code == 200


def test_the_last_active_superuser_stays(root):
    me = f"/people/{root.user.pk}/"
    other = User.objects.create_superuser("other", is_active=False)
    assert "needs an administrator" in root.post(me, {"standing": "regular"}).text
    assert "needs an administrator" in root.post(f"{me}deactivate/", follow=True).text

    root.post(f"/people/{other.pk}/reactivate/")
    assert root.post(me, {"standing": "regular"}).url == "/"
    assert root.get("/people/").status_code == 403
    change = Event.objects.get(action="person.changed").details
    assert change == {"standing": {"before": "superuser", "after": "regular"}}


def test_a_reset_link_works_once(root, member, client):
    viewer, second = member("viewer"), Client()
    link = reset_link(root, viewer.user)
    form = client.get(link).url
    second.get(link)
    assert "match" in client.post(form, NEW_PASSWORD | {"new_password2": "other"}).text
    assert "is changed" in client.post(form, NEW_PASSWORD, follow=True).text

    assert User.objects.get(username="viewer").check_password(PASSWORD)
    assert second.post(form, NEW_PASSWORD).status_code == 404
    assert not works(link)
    assert link.split("/")[3] not in str(list(Event.objects.values()))


def test_a_reset_link_ends_the_old_password_and_its_sessions_at_once(root, client):
    person = User.objects.create_user("robbed", password=PASSWORD)
    stolen = {"username": "robbed", "password": PASSWORD}
    assert client.post("/login/", stolen).status_code == 302
    reset_link(root, person)

    assert client.get("/").url.startswith("/login/")
    assert client.post("/login/", stolen).status_code == 200
    assert "has no password and is signed out" in root.get(f"/people/{person.pk}/").text
    with pytest.raises(Conflict):  # A change that was under way with the old password.
        passwords.change(person)


def test_nobody_locks_themselves_out_with_a_reset_link(root):
    me = f"/people/{root.user.pk}/"
    assert root.post(f"{me}reset-link/").status_code == 409
    assert (page := root.get(me)).status_code == 200 and "reset-link" not in page.text


def test_a_reset_link_is_replaced_expires_and_dies_with_its_makers_right(root, monkeypatch):
    other = User.objects.create_superuser("other")
    first, second = reset_link(root, other), reset_link(root, other)
    assert (works(first), works(second)) == (False, True)
    with monkeypatch.context() as patch:
        later = datetime.now() + timedelta(hours=25)  # noqa: DTZ005
        patch.setattr(passwords.tokens, "_now", lambda: later)
        assert not works(second)
    root.post(f"/people/{root.user.pk}/", {"standing": "regular"})
    assert not works(second)


@pytest.mark.parametrize("path", ["/reset/%00/x/", "/reset/MQ/set-password/", "/join/%00/"])
def test_a_mangled_link_is_explained(root, client, path):
    reply = client.get(path)
    assert reply.status_code == 404 and "has expired" in reply.text


def test_a_group_is_created_filled_renamed_and_deleted(root, member, access):
    person = member(None)
    here = root.post("/groups/", {"name": "Équipe"}).url
    assert "already a group" in root.post("/groups/", {"name": " éQUIPE "}).text
    assert "no user of that name" in root.post(here, {"user": "nobody"}).text
    root.post(here, {"user": " Outsider "})
    data_sets.set_role(access, "viewer", group="équipe")
    root.post(f"{here}settings/", {"name": "<b>Crew"})
    assert "Viewer, through &lt;b&gt;Crew" in root.get(f"/people/{person.user.pk}/").text
    assert "Viewer in Handbook" in root.get(f"{here}settings/").text
    assert person.get("connections/").status_code == 200

    root.post(f"{here}people/{person.user.pk}/remove/")
    assert person.get("connections/").status_code == 404
    root.post(f"{here}delete/")
    assert not Group.objects.exists()
    assert [(e.action, e.details) for e in Event.objects.order_by("pk")][2:] == [
        ("group.created", {}),
        ("group.changed", {"added": "outsider"}),
        ("role.set", {"kind": "group", "role": {"before": None, "after": "viewer"}}),
        ("group.changed", {"name": {"before": "Équipe", "after": "<b>Crew"}}),
        ("group.changed", {"removed": "outsider"}),
        ("role.removed", {"kind": "group", "role": {"before": "viewer", "after": None}}),
        ("group.deleted", {"people": []}),
    ]


@pytest.mark.parametrize("path", ["/people/", "/groups/", "members/"])
def test_lists_are_searched_and_paged(root, access, path):
    for name in [f"Émile{n:02}" for n in range(27)] + ["zed"]:
        groups.create(access.caller, name)
        data_sets.set_role(access, "viewer", user=User.objects.create_user(name).username)
    first = root.get(f"{path}?q=éMILE").text
    assert "1 to 25 of 27" in first and "MILE&amp;page=2" in first
    second = root.get(f"{path}?q=éMILE&page=2").context["page"]
    assert [str(row) for row in second] == ["Émile25", "Émile26"]
    assert "Nothing matches" in root.get(f"{path}?q=%00").text
