import pytest
from django.db import OperationalError, connection
from django.test import Client

pytestmark = pytest.mark.django_db


def database_down(*arguments):
    raise OperationalError("the database is down")


def test_the_page_for_a_fault_needs_no_database(root):
    root.raise_request_exception = False
    with connection.execute_wrapper(database_down):
        reply = root.get("/")
    assert reply.status_code == 500
    assert "Something went wrong" in reply.text


def test_a_wrong_host_names_the_setting(client):
    reply = client.get("/login/", headers={"Host": "elsewhere.invalid"})
    assert reply.status_code == 400
    assert "TIDEGATE_PUBLIC_URL" in reply.text


def test_a_form_without_its_token_is_explained():
    reply = Client(enforce_csrf_checks=True).post("/login/")
    assert reply.status_code == 403
    assert "reload the page" in reply.text


def test_a_request_over_the_limit_names_it(root):
    reply = root.post("/", {"name": "n" * 5_000_000})
    assert reply.status_code == 413
    assert "4 MB" in reply.text


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/nowhere/", 404),
        ("/setup/%00/", 404),
        ("connections/add/unknown/", 404),
        ("connections/1/sync/", 405),
        ("records/?connection=x", 404),
        ("records/?connection=%00", 404),
        ("records/?q=%00%25%ff&page=x", 200),
        ("runs/?page=-1", 200),
        (f"agents/?page={10**30}", 200),
    ],
)
def test_odd_addresses(root, path, status):
    assert root.get(path).status_code == status


@pytest.mark.parametrize(
    "text", ["", " ", "a\0b", "n" * 5000], ids=["none", "blank", "nul", "long"]
)
@pytest.mark.parametrize("path", ["/", "/login/", "/people/", "settings/", "members/", "agents/"])
def test_odd_text_is_refused_on_the_form(root, path, text):
    posted = {"name": text, "username": text, "kind": "user", "role": "viewer", "access": "all"}
    reply = root.post(path, posted)
    assert reply.status_code == 200
    assert 'aria-invalid="true"' in reply.text


def test_only_superusers_are_told_of_a_broken_plug_in(root, member, register):
    register("no_such_plugin")
    assert "no_such_plugin" in root.get("/").text
    assert "no_such_plugin" not in member("admin").get("/").text
