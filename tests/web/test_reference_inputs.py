import pytest

from integrations.models import Connection
from integrations.services.connecting.stored import references_of, values_of
from tests.web.markup import untouched

ADD = "connections/add/every_kind/"
TYPED = {
    "config.base_url": "http://127.0.0.1:9/",
    "reference:config.api_token": "file:token",
    "key:config.headers": ["X-Typed", "X-Key"],
    "config.headers": ["typed", ""],
    "reference:config.headers": ["", " file:token "],
    "reference:config.proxy.password": "file:token",  # In a group that is switched off.
    "intent": "save_anyway",
}
SAVED = {"api_token": "file:token", "headers.X-Key": "file:token"}


@pytest.fixture(autouse=True)
def token(settings, tmp_path):
    settings.SECRETS_DIR = tmp_path
    (tmp_path / "token").write_text("canary-in-a-file")


def submit(browser, path, typed):
    return browser.htmx(path, untouched(browser.get(path).text) | typed)


def test_a_superuser_sets_references_and_an_admin_keeps_them(root, member):
    submit(root, ADD, TYPED)
    made, admin = Connection.objects.get(), member("admin")
    assert references_of(made) == SAVED
    assert values_of(made)["headers"] == {"X-Typed": "typed", "X-Key": "canary-in-a-file"}

    edit = f"connections/{made.pk}/edit/"
    html = admin.get(edit).text
    assert html.count("Read from <code>file:token</code>") == 2
    assert "reference:" not in html and "canary" not in html + root.get(edit).text
    submit(admin, edit, {"max_calls": " 12 ", "intent": "save_anyway"})
    after = Connection.objects.get()
    assert (after.max_calls, after.version) == (12, made.version)

    forged = {"reference:config.private_key": "file:token", "intent": "save_anyway"}
    assert admin.post(edit, untouched(html) | forged).status_code == 403
    submit(admin, edit, {"config.api_token": "typed", "intent": "save_anyway"})
    assert references_of(Connection.objects.get()) == {"headers.X-Key": "file:token"}


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"reference:config.api_token": "env:HOME"}, "TIDEGATE_REF_"),
        ({"max_calls": "0"}, "1 to 1000"),
        ({"max_calls": "many"}, "whole number"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(root, typed, said):
    html = submit(root, ADD, TYPED | typed).text
    assert said in html and "Correct the marked fields" in html
    assert not Connection.objects.exists()
