import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from integrations.models import DataSet, Event, Invitation, Membership
from integrations.models.people import Standing
from integrations.services.access import Caller, enter
from integrations.services.team import data_sets, groups, people
from tests.web.client import PASSWORD, PERSON

pytestmark = pytest.mark.django_db


def invite(browser, path="members/invitations/", **terms):
    reply = browser.post(path, {"name": "A colleague", "role": "operator"} | terms)
    return re.search(r"/join/[\w-]+/", reply.text)[0]


def role_of(name):
    return enter(Caller(user=User.objects.get(username=name)), "handbook").role


def test_a_link_survives_previews_and_mistakes_and_works_once(member, client):
    admin = member("admin")
    link = invite(admin)
    assert "Join Handbook" in client.get(link).text
    assert "too short" in client.post(link, PERSON | {"password1": "x", "password2": "x"}).text
    assert "already exists" in client.post(link, PERSON | {"username": "ROOT"}).text

    assert client.post(link, PERSON).url == "/data-sets/handbook/"
    assert client.get("/data-sets/handbook/connections/").status_code == 200
    assert role_of("newcomer") == "operator"
    assert Client().post(link, PERSON | {"username": "second"}).status_code == 404
    assert not User.objects.filter(username="second").exists()
    assert Event.objects.get(action="invitation.accepted").details["maker"] == "admin"


def test_the_token_is_kept_nowhere(root):
    token = invite(root).split("/")[2]
    sessions = [session.get_decoded() for session in Session.objects.all()]
    assert token not in str([*Invitation.objects.values(), *Event.objects.values(), *sessions])
    listing = root.get("members/invitations/").text
    assert "A colleague" in listing and token not in listing


def test_an_admin_makes_only_guests_who_cannot_create_data_sets(member, access, client):
    other = data_sets.create(access.caller, "Other")
    link = invite(member("admin"), role="admin", standing="superuser", data_set=other.pk)
    client.post(link, PERSON | {"is_superuser": "on"})
    guest = User.objects.get(username="newcomer")
    assert Standing.of(guest) == "guest"
    assert [each.data_set.slug for each in guest.membership_set.all()] == ["handbook"]
    assert client.post("/", {"name": "Mine"}).status_code == 403
    assert client.post("/try-manual/").status_code == 403
    User.objects.create_user("unrelated")
    assert "unrelated" not in client.get("/data-sets/handbook/members/").text

    people.set_standing(access.caller, guest, Standing.REGULAR)
    client.post("/", {"name": "Mine"})
    assert DataSet.objects.filter(name="Mine").exists()


@pytest.mark.parametrize("standing", Standing.values)
def test_a_superuser_chooses_the_standing(root, client, standing):
    assert client.post(invite(root, "/invitations/", standing=standing, role=""), PERSON).url == "/"
    assert Standing.of(User.objects.get(username="newcomer")) == standing
    joined = Event.objects.get(action="person.created")
    assert joined.details == {"standing": standing, "invited_by": "root"}


def test_signing_in_leads_back_to_a_link_that_can_raise_ones_standing(root, client):
    User.objects.create_user("known", password=PASSWORD)
    link = invite(root, "/invitations/", standing="superuser", role="")
    sign_in = re.search(r'href="(/login/\?next=[^"]+)"', client.get(link).text)[1]
    assert client.post(sign_in, {"username": "known", "password": PASSWORD}).url == link
    client.post(link)
    assert User.objects.get(username="known").is_superuser


def test_a_role_and_a_data_set_come_together(root, access):
    terms = {"name": "A colleague", "standing": "regular"}
    assert "Choose the data set" in root.post("/invitations/", terms | {"role": "admin"}).text
    terms["data_set"] = access.data_set.pk
    assert "Choose their role" in root.post("/invitations/", terms).text
    assert not Invitation.objects.exists()


def test_someone_with_an_account_accepts_and_loses_nothing(root, member):
    link, viewer = invite(root), member("viewer")
    for has_more in (root, member("admin")):
        assert "already have" in has_more.get(link).text
        assert has_more.post(link).status_code == 409
    assert role_of("admin") == "admin"

    assert "Accept as viewer" in viewer.get(link).text
    viewer.post(link)
    assert role_of("viewer") == "operator"
    assert Standing.of(User.objects.get(username="viewer")) == "regular"
    assert not Invitation.objects.exists()


def test_a_link_expires_and_is_revoked_only_in_its_own_data_set(root, member, access, client):
    link = invite(root)
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert client.get(link).status_code == 404

    link = invite(root)
    revoke = f"members/invitations/{Invitation.objects.get().pk}/revoke/"
    data_sets.create(access.caller, "Other")
    assert root.post(f"/data-sets/other/{revoke}").status_code == 404
    assert member("operator").post(revoke).status_code == 403
    assert client.get(link).status_code == 200
    member("admin").post(revoke)
    assert client.post(link, PERSON).status_code == 404


@pytest.mark.parametrize("loss", ["demoted", "removed", "left", "group deleted", "deactivated"])
def test_a_link_dies_for_good_with_its_makers_right(access, member, client, loss):
    maker, caller = member(None), access.caller
    group = groups.create(caller, "Leads")
    groups.add_person(caller, group, "outsider")
    membership = data_sets.set_role(access, "admin", group="Leads")
    link = invite(maker)
    assert client.get(link).status_code == 200
    {
        "demoted": lambda: data_sets.set_role(access, "operator", group="Leads"),
        "removed": lambda: data_sets.remove_member(access, membership),
        "left": lambda: groups.remove_person(caller, group, maker.user),
        "group deleted": lambda: groups.delete(caller, group),
        "deactivated": lambda: people.deactivate(caller, maker.user),
    }[loss]()
    assert Event.objects.filter(action="invitation.lapsed").count() == 1

    people.reactivate(caller, maker.user)
    data_sets.set_role(access, "admin", user="outsider")
    assert client.post(link, PERSON).status_code == 404


def test_a_former_superuser_keeps_only_the_links_that_an_admin_could_make(root, access, client):
    wide = invite(root, "/invitations/", standing="superuser", data_set=access.data_set.pk)
    narrow = invite(root)
    User.objects.update(is_superuser=False)
    assert client.get(wide).status_code == 404
    assert client.get(narrow).status_code == 200
    Membership.objects.update(role="viewer")
    assert client.get(narrow).status_code == 404
