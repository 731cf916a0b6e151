import pytest
from django.test import Client

from tests.servers.tidegate import Tidegate

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("method", "path", "host", "status"),
    [
        ("GET", "/login/", "testserver", 200),
        ("GET", "/api/v1/docs/", "testserver", 200),
        ("GET", "/static/tidegate/logo.svg", "testserver", 200),
        ("GET", "/login/", "elsewhere.invalid", 400),
        ("POST", "/login/", "testserver", 403),
        ("GET", "/nowhere/", "testserver", 404),
    ],
)
def test_every_page_has_the_policy(method, path, host, status):
    reply = Client(enforce_csrf_checks=True).generic(method, path, headers={"Host": host})

    assert reply.status_code == status
    policy = reply["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    assert reply["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize(
    "url", ["https://tidegate.example.com", "https://nas.example.com:8443", "https://localhost"]
)
def test_the_deployment_check_is_clean_with_https(tmp_path, url):
    tidegate = Tidegate(tmp_path, {"TIDEGATE_PUBLIC_URL": url})
    done = tidegate.run("check", "--deploy", "--fail-level", "WARNING")
    assert done.returncode == 0, done.stderr
    # HSTS is left out, and its warning with it, only where others share the name.
    assert f"({2 if url.startswith('https://tidegate') else 1} silenced)" in done.stdout


def test_the_deployment_check_names_the_variable(tmp_path):
    assert "TIDEGATE_PUBLIC_URL is not https" in Tidegate(tmp_path).run("check", "--deploy").stderr
