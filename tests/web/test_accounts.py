import re
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session

from integrations.models import ApiKey, DataSet, Membership
from integrations.services.team import keys, setup
from tests.web.client import PASSWORD, PERSON

pytestmark = pytest.mark.django_db


def test_the_setup_link_survives_a_mistake_and_works_once(client):
    link = urlsplit(setup.new_link()).path
    assert "one-time link" in client.get("/login/").text
    assert client.post("/setup/guess/", PERSON).status_code == 404
    assert "too short" in client.post(link, PERSON | {"password1": "x", "password2": "x"}).text

    assert "No data sets yet" in client.post(link, PERSON, follow=True).text
    assert client.post(link, PERSON | {"username": "second"}).status_code == 404
    assert User.objects.get().is_superuser


def test_signing_in_and_out(client):
    User.objects.create_user("newcomer", password=PASSWORD)
    credentials = {"username": "newcomer", "password": PASSWORD}
    assert "is wrong" in client.post("/login/", credentials | {"password": "other"}).text
    assert client.post("/login/", credentials | {"next": "//example.invalid/"})["Location"] == "/"
    assert client.get("/").status_code == 200
    client.post("/logout/")
    assert client.get("/")["Location"] == "/login/?next=/"


def test_polling_after_the_session_ends_leads_back_to_the_whole_page(client):
    headers = {"HX-Request": "true", "Referer": "http://testserver/data-sets/handbook/runs/"}
    reply = client.get("/data-sets/handbook/runs/1/progress/", headers=headers)
    assert reply["HX-Redirect"] == "/login/?next=/data-sets/handbook/runs/"


def test_only_superusers_add_people(root, member, client):
    assert member("admin").post("/people/", PERSON).status_code == 403
    root.post("/people/", PERSON)
    assert client.post("/login/", {"username": "newcomer", "password": PASSWORD}).url == "/"
    assert not User.objects.get(username="newcomer").is_superuser
    assert "already exists" in root.post("/people/", PERSON).text


def test_changing_ones_password_keeps_the_session(client):
    client.force_login(User.objects.create_user("newcomer", password="the-first-one"))
    change = {"old_password": "the-first-one", "new_password1": PASSWORD, "new_password2": PASSWORD}
    assert "is changed" in client.post("/account/password/", change, follow=True).text
    assert User.objects.get().check_password(PASSWORD)


def test_an_own_key_is_shown_once_and_only_its_owner_revokes_it(root, member):
    viewer = member("viewer")
    key = re.search(r"tg_\w{20,}", viewer.post("/account/keys/").text)[0]
    assert keys.authenticate(key).user == viewer.user
    assert key not in viewer.get("/account/keys/").text
    assert key not in str([session.get_decoded() for session in Session.objects.all()])

    revoke = f"/account/keys/{ApiKey.objects.get().pk}/revoke/"
    assert root.post(revoke).status_code == 404
    viewer.post(revoke)
    assert not ApiKey.objects.exists()


def test_a_mistake_is_shown_at_its_own_field(root):
    typed = {"username": "two words", "password1": "x", "password2": "x"}
    errors = root.post("/people/", typed).context["form"].errors
    assert errors.keys() == {"username", "password1"}
    assert "no spaces" in errors["username"][0]


def test_a_data_set_is_created_renamed_and_deleted(member):
    browser = member(None)
    assert "1 to 100 characters" in browser.post("/", {"name": "n" * 101}).text
    assert browser.post("/", {"name": "Field notes"}).url == "/data-sets/field-notes/"
    browser.post("/data-sets/field-notes/settings/", {"name": "Notes"})
    assert DataSet.objects.get(slug="field-notes").name == "Notes"
    browser.post("/data-sets/field-notes/settings/delete/")
    assert not DataSet.objects.filter(slug="field-notes").exists()


def test_members_and_groups_get_roles(root):
    Group.objects.create(name="editors")
    root.post("members/", {"name": "Editors", "role": "viewer"})
    User.objects.create_user("editors")
    Group.objects.create(name="readers")
    assert root.get("members/").context["suggestions"] == ["editors", "readers (group)"]

    root.post("members/", {"name": "editors", "role": "admin"})
    root.post("members/", {"name": "Editors (Group)", "role": "operator"})
    assert "valid choice" in root.post("members/", {"name": "editors", "role": "owner"}).text
    assert Membership.objects.get(group__name="editors").role == "operator"
    assert Membership.objects.get(user__username="editors").role == "admin"
    assert "no person or group" in root.post("members/", {"name": "nobody", "role": "viewer"}).text


def test_the_last_admin_cannot_leave_but_another_can(member):
    admin = member("admin")
    leave = f"members/{Membership.objects.get(user=admin.user).pk}/remove/"
    first = Membership.objects.filter(user__username="root")
    first.update(role="viewer")
    assert "needs an admin" in admin.post(leave, follow=True).text
    step_down = {"name": "admin", "role": "viewer"}
    assert "needs an admin" in admin.post("members/", step_down, follow=True).text

    first.update(role="admin")
    assert admin.post(leave).url == "/"
