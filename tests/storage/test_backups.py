import gzip
from concurrent.futures import ThreadPoolExecutor
from io import StringIO

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.db import connections
from django.test import Client
from django.utils import timezone

from integrations.models import Authorization, Call, Connection, DataSet, Installation, Record, Run
from integrations.services.calling import audit
from integrations.services.storage import archive, rotation, vault
from integrations.services.sync.engine import work_through_queue
from integrations.services.sync.lease import Interrupted, Lease
from tests.formats import plugins

pytestmark = pytest.mark.database


def run(*arguments):
    said = StringIO()
    call_command(*map(str, arguments), stdout=said, stderr=said)
    return said.getvalue()


def every_row(but=()):
    audit.flush()
    models = set(apps.get_models(include_auto_created=True)) - set(but)
    return {model: list(model.objects.order_by("pk").values()) for model in models}


def edited(old, new):
    def edit(packed):
        text = gzip.decompress(packed)
        assert old in text
        return gzip.compress(text.replace(old, new))

    return edit


@pytest.fixture
def file(known, tmp_path):
    audit.flush()
    run("backup", tmp_path / "backup")
    return tmp_path / "backup"


def test_every_row_comes_back_as_it_was(known, space, file):
    space.decide({"id": known["waiting"]}, "deny")
    before = every_row(but=[Installation, Authorization])
    run("backup", file)
    later = space.connect("library", "Later", api_token="later-token")
    space.sync(later)
    space.api.delete(f"connections/{known['library']}/")
    assert len(space.records(q="лампу")) == 1

    with pytest.raises(CommandError, match="--replace"):
        run("restore", file)
    run("restore", file, "--replace", "--keep-undo")

    assert every_row(but=[Installation, Authorization]) == before
    assert space.records(q="лампу")["маяк"]["connection"] == known["library"]
    assert space.connect("logbook", api_token="another")["id"] > later["id"]


def test_it_holds_no_key_secret_or_session(known, space, file):
    Client().force_login(space.user)
    said = run("backup", file)

    assert f"{vault.fingerprints()[0]}, which is in {vault.key_file()}" in said
    text = gzip.decompress(file.read_bytes()).decode() + said
    key, session = vault.key_file().read_text().strip(), Session.objects.get().pk
    for secret in (key, session, "library-t", "app-secret", *known["keys"].values()):
        assert secret not in text
    assert file.stat().st_mode & 0o777 == 0o600


def test_it_is_one_moment_and_blocks_no_writer(known, file, monkeypatch):
    lines_of = archive._lines_of

    def write():
        Record.objects.update(title="Changed meanwhile")
        connections.close_all()

    def after_a_write(model):
        with ThreadPoolExecutor() as threads:
            threads.submit(write).result()
        return lines_of(model)

    monkeypatch.setattr(archive, "_lines_of", after_a_write)
    run("backup", file)

    assert Record.objects.first().title == "Changed meanwhile"
    assert b"Changed meanwhile" not in gzip.decompress(file.read_bytes())


def test_a_failed_backup_leaves_the_last_one_and_no_other_file_is_replaced(file, monkeypatch):
    before = file.read_bytes()
    for other in (vault.key_file(), file.parent):
        with pytest.raises(CommandError, match="exists and is not a backup"):
            run("backup", other)
    with pytest.raises(CommandError, match="No such file"):
        run("backup", file.parent / "missing" / "backup")

    def disk_is_full(model):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(archive, "_lines_of", disk_is_full)
    with pytest.raises(CommandError, match="No space left"):
        run("backup", file)

    assert file.read_bytes() == before
    assert sorted(each.name for each in file.parent.iterdir()) == ["backup", "data"]


def test_an_emptied_installation_does_not_replace_the_last_backup(file):
    before = file.read_bytes()
    run("flush", "--no-input")

    with pytest.raises(CommandError, match="no people or data sets"):
        run("backup", file)

    assert file.read_bytes() == before


def test_a_bad_file_changes_nothing(space, file):
    good = file.read_bytes()
    space.connect("logbook", api_token="added later")
    before = every_row()
    for spoil, message in [
        (lambda packed: b"", "not a file that"),
        (lambda packed: b"SQLite format 3\0", "not a file that"),
        (lambda packed: gzip.compress(b'{"other": 1}'), "not a file that"),
        (lambda packed: packed[:-1], "cut short"),
        (lambda packed: packed[: len(packed) // 2], "cut short"),
        (lambda packed: packed[:-8] + bytes(4) + packed[-4:], "damaged"),
        (edited(b'"end"\n', b""), "cut short"),
        (edited(b'"tidegate_backup":1', b'"tidegate_backup":2'), "newer Tidegate"),
        (edited(b"0002_search", b"9999_future"), "lacks the migration integrations.9999_future"),
        # These two fail only after most tables were loaded.
        (edited(b'"table":"integrations_run"', b'"table":"other"'), "damaged"),
        (edited('"Маяк"'.encode(), b"null"), "refused a row"),
    ]:
        file.write_bytes(spoil(good))
        with pytest.raises(CommandError, match=message):
            run("restore", file, "--replace")
        assert every_row() == before, message
    assert list(space.records(q="лампу")) == ["маяк"]


def test_a_missing_key_is_named_and_none_is_made(space, file):
    (fingerprint,) = vault.fingerprints()
    vault.key_file().unlink()

    with pytest.raises(CommandError, match=f"{fingerprint}. Add it to {vault.key_file()}"):
        run("restore", file, "--replace")
    assert "reset-key" in run("restore", file, "--replace", "--without-key")

    assert not vault.key_file().exists()
    assert "маяк" in space.records()
    run("reset-key", "--yes")
    run("backup", file)
    assert archive.check(file).keys == vault.fingerprints()


def test_a_backup_from_before_a_rotation_moves_to_the_key_in_use(known, file):
    rotation.rotate()
    run("restore", file, "--replace", "--keep-undo")
    vault.retired_key_file().unlink()

    assert vault.key_problem() is None
    assert vault.decrypt(Call.objects.get(pk=known["written"]), "undo")["token"] == {"line": "Ebbe"}


@pytest.mark.parametrize("started_at", [None, timezone.now()], ids=["waiting", "in flight"])
def test_a_write_is_not_sent_again(known, space, file, started_at):
    call = Call.objects.filter(pk=known["waiting"])
    call.update(started_at=started_at)
    run("backup", file)
    call.update(started_at=None)
    space.decide({"id": known["waiting"]}, "approve")

    run("restore", file, "--replace")

    assert space.decide({"id": known["waiting"]}, "approve").status_code == 409
    assert call.values_list("status", "encrypted_arguments").get() == ("unknown", "")
    assert len(plugins.asked) == 1


def test_an_undo_is_not_sent_again(known, space, file):
    space.decide({"id": known["written"]}, "undo").raise_for_status()

    assert "--keep-undo" in run("restore", file, "--replace")

    assert space.decide({"id": known["written"]}, "undo").status_code == 409
    assert plugins.asked == [("strike", {"line": "Ebbe"})]


def test_a_running_sync_is_taken_from_its_worker_and_done_again(known, space, file):
    space.api.post(f"connections/{known['library']}/sync/", json={})
    lease = Lease.take_next()
    Connection.objects.update(renewal_lease="held")
    run("backup", file)

    run("restore", file, "--replace")

    with pytest.raises(Interrupted), lease.committing():
        DataSet.objects.update(name="Too late")
    work_through_queue()
    assert Run.objects.get(pk=lease.run.pk).status == "succeeded"
    assert not Connection.objects.filter(renewal_lease="held").exists()


def test_a_follower_is_told_to_start_again(known, space, file):
    space.sync(space.connect("library", "Lost", api_token="lost-token"))
    cursor = space.api.get("changes/").json()["cursor"]

    run("restore", file, "--replace")
    for name in ("Takes its numbers", "Goes past them"):
        space.sync(space.connect("library", name, api_token="new-token"))

    assert "restored" in space.api.get("changes/", params={"cursor": cursor}).json()["detail"]
    first = space.api.get("changes/", params={"limit": 1}).json()
    rest = space.api.get("changes/", params={"cursor": first["cursor"]}).json()
    assert first["results"] + rest["results"] == space.api.get("changes/").json()["results"]
