import pytest

from integrations.models import Connection
from integrations.services.connecting import connections
from integrations.services.connecting.stored import values_of
from tests.web.markup import errors_beside, untouched

ADD = "connections/add/every_kind/"
LEAST = {"config.base_url": "http://127.0.0.1:9/", "config.api_token": "canary-token"}
TYPED = LEAST | {
    "config.private_key": "canary-key\r\n second line \r\n",
    "config.spare_tokens": "canary-one\r\n\r\ncanary-two",
    "config.prefix": "",
    "config.nickname": " Åsa <b> ",
    "config.notes": "one\r\ntwo",
    "config.port": " 443 ",
    "config.ratio": "-0.5",
    "config.compress": "false",
    "config.mode": "fast",
    "config.level": "2",
    "config.tags": "a, b\r\nc\r\n",
    "config.sizes": "1\r\n20",
    "config.days": ["mon", "wed"],
    "key:config.labels": ["team", "a.b", ""],
    "config.labels": ["docs", "", ""],
    "key:config.weights": "title",
    "config.weights": "1.5",
    "key:config.switches": "beta",
    "config.switches": "false",
    "key:config.ranks": "first",
    "config.ranks": "2",
    "key:config.headers": ["X-Key", "X-Other"],
    "config.headers": ["canary-header", "canary-other"],
    "config.retry.attempts": "0",
    "use:config.proxy": "on",
    "config.proxy.user": "gateway",
    "config.proxy.password": "canary-proxy",
    "config.extra": '{"deep": [1, null, {"x": "</textarea>"}]}',
}
STORED = {
    "base_url": "http://127.0.0.1:9/",
    "api_token": "canary-token",
    "private_key": "canary-key\n second line \n",
    "spare_tokens": ["canary-one", "canary-two"],
    "prefix": "",
    "nickname": "Åsa <b>",
    "notes": "one\ntwo",
    "port": 443,
    "ratio": -0.5,
    "is_reachable": True,
    "compress": False,
    "mode": "fast",
    "level": 2,
    "tags": ["a, b", "c"],
    "sizes": [1, 20],
    "days": ["mon", "wed"],
    "labels": {"team": "docs", "a.b": ""},
    "weights": {"title": 1.5},
    "switches": {"beta": False},
    "ranks": {"first": 2},
    "headers": {"X-Key": "canary-header", "X-Other": "canary-other"},
    "retry": {"attempts": 0},
    "proxy": {"user": "gateway", "password": "canary-proxy"},
    "extra": {"deep": [1, None, {"x": "</textarea>"}]},
    "refresh_token": "",
}


def submit(browser, path, changes, intent="save"):
    return browser.htmx(path, untouched(browser.get(path).text) | changes | {"intent": intent})


def stored():
    return values_of(Connection.objects.get())


@pytest.fixture
def edit(access):
    connection = connections.create(access, "every_kind", STORED | {"refresh_token": "canary-r"})
    return f"connections/{connection.pk}/edit/"


def test_every_kind_of_field_is_stored_as_typed(root):
    reply = submit(root, ADD, TYPED)
    assert reply["HX-Redirect"] == "/data-sets/handbook/connections/"
    assert stored() == STORED
    assert Connection.objects.get().check_detail == "All is well."


def test_an_untouched_form_stores_the_defaults(root, access):
    submit(root, ADD, LEAST)
    from_the_form = stored()
    least = {name.removeprefix("config."): value for name, value in LEAST.items()}
    assert from_the_form == values_of(connections.create(access, "every_kind", least))


def test_renaming_keeps_every_setting_and_secret(root, edit):
    submit(root, edit, {"name": "Renamed"})
    assert Connection.objects.get().name == "Renamed"
    assert stored() == STORED | {"refresh_token": "canary-r"}


def test_the_edit_form_says_that_secrets_are_saved_but_holds_none(root, edit):
    html = root.get(edit).text
    assert "canary" not in html
    assert "refresh_token" not in html
    assert html.count("A value is saved") == 4
    assert html.count('type="password"') == html.count('autocomplete="new-password"')


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"clear:config.private_key": "on"}, {"private_key": None}),
        ({"clear:config.private_key": "on", "config.private_key": "new"}, {"private_key": "new"}),
        ({"clear:config.spare_tokens": "on"}, {"spare_tokens": []}),
        ({"clear:config.proxy.password": "on"}, {"proxy": {"user": "gateway", "password": None}}),
        ({"use:config.proxy": []}, {"proxy": None}),
        (
            {"key:config.headers": ["X-Other", "X-New"], "config.headers": ["", "new"]},
            {"headers": {"X-Other": "canary-other", "X-New": "new"}},
        ),
        ({"key:config.labels": [], "config.labels": []}, {"labels": {}}),
        ({"config.tags": "", "config.days": []}, {"tags": [], "days": []}),
        ({"config.port": "", "config.ratio": " "}, {"port": 8080, "ratio": None}),
        ({"config.level": "", "config.compress": ""}, {"level": None, "compress": None}),
        ({"config.extra": "", "config.nickname": ""}, {"extra": None, "nickname": None}),
    ],
)
def test_clearing_changes_only_what_was_cleared(root, edit, changes, expected):
    before = stored()
    submit(root, edit, changes)
    assert stored() == before | expected


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("config.base_url", "127.0.0.1", "no scheme"),
        ("config.base_url", "http://me:canary@127.0.0.1", "password out of the address"),
        ("config.api_token", "", "required"),
        ("config.port", "eighty", "valid integer"),
        ("config.port", "9" * 5000, "integer"),
        ("config.ratio", "nan", "finite"),
        ("config.mode", "slow", "careful"),
        ("config.sizes", "1\r\nlarge", "Item 2: "),
        ("config.nickname", "a\0b", "not text"),
        ("config.proxy.user", "", "required"),
        ("config.extra", "{'a': 1}", "not valid JSON"),
        ("config.extra", '"\\ud800"', "not valid JSON"),
        ("config.extra", "[" * 5000, "nesting limit of 64"),
        ("config.extra", "[" * 65 + "]" * 65, "nesting limit of 64"),
        ("config.extra", "[1e999]", "too large"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_an_error_is_beside_its_field_and_the_reply_holds_no_input(root, name, typed, message):
    reply = submit(root, ADD, TYPED | {name: typed})
    assert message in errors_beside(name, root.get(ADD).text, reply.text)
    assert errors_beside("config.prefix", root.get(ADD).text, reply.text) == ""
    assert "canary" not in reply.text
    assert "<input" not in reply.text
    assert not Connection.objects.exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"config.compress": "true"}, "The fast mode cannot compress."),
        ({"config.weights": "heavy"}, "title: Input should be a valid number"),
        ({"key:config.headers": ["A", "A"]}, "same name"),
        ({"key:config.headers": ["A", ""]}, "no name"),
        ({"config.headers": ["", ""]}, "no value"),
        ({"name": "n" * 101}, "1 to 100 characters"),
        ({"ca_certificate": "canary PRIVATE KEY"}, "not its private key"),
    ],
)
def test_other_mistakes_are_named_with_or_without_htmx(root, changes, message):
    posted = untouched(root.get(ADD).text) | TYPED | changes
    for reply in (root.htmx(ADD, posted), root.post(ADD, posted)):
        assert message in reply.text
        assert "canary" not in reply.text
    assert not Connection.objects.exists()


def test_testing_saves_nothing(root):
    assert "All is well." in submit(root, ADD, LEAST, "test").text
    assert not Connection.objects.exists()


def test_a_failed_test_stops_the_save_until_the_person_insists(root):
    failing = LEAST | {"config.is_reachable": []}
    reply = submit(root, ADD, failing)
    assert "Save anyway" in reply.text
    assert "canary" not in reply.text
    assert not Connection.objects.exists()

    submit(root, ADD, failing, "save_anyway")
    listing = root.get("connections/").text
    assert "The server refused" in listing
    assert "canary" not in listing


def test_another_address_needs_the_secrets_again_even_to_test(root, edit):
    reply = submit(root, edit, {"config.base_url": "http://127.0.0.1:10/"}, "test")
    assert "enter this again" in errors_beside("config.api_token", root.get(edit).text, reply.text)
    assert "X-Key: The address changed" in reply.text


def test_a_second_connection_of_an_exclusive_integration_is_refused(root, scripted):
    scripted.ALLOWS_MULTIPLE_INSTANCES = False
    submit(root, "connections/add/scripted/", {})
    assert "Already connected" in root.get("connections/add/").text
    assert "only one Scripted" in submit(root, "connections/add/scripted/", {}).text


def test_a_lost_key_is_announced_and_nothing_is_overwritten(root, edit, settings):
    before = Connection.objects.get().encrypted_settings
    settings.ENCRYPTION_KEYS = ["another key, long enough to be taken for a real one"]
    listing = root.get("connections/").text
    assert "Needs settings" in listing
    assert "Settings cannot be read or saved" in listing
    assert "reset-key" in submit(root, edit, LEAST).text
    assert Connection.objects.get().encrypted_settings == before
