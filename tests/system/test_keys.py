"""Starting with the wrong encryption key, or none."""

from tests.system.steps import HARBOUR, connect, create_data_set, every_page, ok, signed_in

COMPLAINT = "The encryption key is missing, or is not the one"


def save_a_connection(installation, wiki):
    with installation.serving("--web-only") as tidegate, tidegate.client() as api:
        create_data_set(api)
        connection = connect(api, "mediawiki_publisher", wiki.settings())
        return f"{HARBOUR}/connections/{connection['id']}/"


def test_a_wrong_key_is_reported_and_harms_nothing(installation, private_wiki):
    connection = save_a_connection(installation, private_wiki)

    installation.env["TIDEGATE_ENCRYPTION_KEYS"] = "another key of more than thirty-two characters"
    with installation.serving("--web-only") as tidegate, tidegate.client() as api:
        assert COMPLAINT in tidegate.output
        assert ok(api.get(connection))["status"] == "needs_settings"
        assert api.patch(connection, json={"config": private_wiki.settings()}).status_code == 409
        with signed_in(tidegate) as client:
            assert any("Needs settings" in page.text for page in every_page(client).values())

    del installation.env["TIDEGATE_ENCRYPTION_KEYS"]
    with installation.serving("--web-only") as tidegate, tidegate.client() as api:
        assert COMPLAINT not in tidegate.output
        assert ok(api.post(f"{connection}verify/"))["ok"]


def test_a_lost_key_is_replaced_only_when_confirmed(installation, private_wiki):
    connection = save_a_connection(installation, private_wiki)
    assert "Nothing was changed" in installation.run("reset-key", "--yes").stdout
    key_file = installation.data_dir / "encryption.key"
    key_file.unlink()

    with installation.serving("--web-only") as tidegate, tidegate.client() as api:
        assert COMPLAINT in tidegate.output
        assert tidegate.run("reset-key", input="").returncode == 1
        assert not key_file.exists()

        assert tidegate.run("reset-key", input="yes\n").returncode == 0
        ok(api.patch(connection, json={"config": private_wiki.settings()}))
        assert ok(api.post(f"{connection}verify/"))["ok"]
