import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from io import StringIO
from itertools import count

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import connections, transaction

from integrations.models import Connection, Installation, Sealed
from integrations.services.storage import rotation, vault

pytestmark = pytest.mark.database


def every_secret():
    return {
        (model.__name__, row.pk, column): vault.decrypt(row, column)
        for model, column in rotation.encrypted_columns()
        for row in model.objects.exclude(**{f"encrypted_{column}": ""})
    }


def rotate_key():
    said = StringIO()
    call_command("rotate-key", stdout=said, stderr=said)
    return said.getvalue()


def rotate_and_forget_the_old_key():
    rotation.rotate()
    vault.retired_key_file().unlink()


@pytest.fixture
def library(known):
    return Connection.objects.get(pk=known["library"])


def test_every_encrypted_column_is_covered():
    found = {
        (model, field.name.removeprefix("encrypted_"))
        for model in apps.get_models()
        for field in model._meta.get_fields()
        if field.name.startswith("encrypted_")
    }
    assert found == set(rotation.encrypted_columns()), "Make the model a subclass of Sealed."
    assert all(model.label_of is not Sealed.label_of for model, _ in found)


def test_every_value_moves_to_a_new_key_and_the_old_ones_are_kept(known, space, monkeypatch):
    monkeypatch.setattr(rotation, "BATCH_SIZE", 2)
    before, first_key = every_secret(), vault.key_file().read_text()

    assert f"Re-encrypted {len(before)} value(s)" in rotate_key()
    second_key = vault.key_file().read_text()
    said = rotate_key()

    assert vault.retired_key_file().read_text() == second_key + first_key
    assert vault.key_file().read_text().strip() not in said + second_key + first_key
    assert {file().stat().st_mode & 0o777 for file in (vault.key_file, vault.retired_key_file)} == {
        0o600
    }
    vault.retired_key_file().unlink()
    assert every_secret() == before
    assert space.decide({"id": known["waiting"]}, "approve").json()["status"] == "succeeded"


def test_it_may_stop_before_any_step(known, monkeypatch):
    before = every_secret()

    def stopping(step):
        def unless_it_is_the_last(*arguments):
            if next(steps) == last:
                raise KeyboardInterrupt
            return step(*arguments)

        return unless_it_is_the_last

    for module, name in [
        (rotation, "write_lines"),
        (vault, "reencrypt"),
        (vault, "use_newest_key"),
    ]:
        monkeypatch.setattr(module, name, stopping(getattr(module, name)))
    last = -1
    while True:
        last, steps, old = last + 1, count(), vault.fingerprints()
        with suppress(KeyboardInterrupt):
            rotation.rotate()
            break
        assert (every_secret(), vault.key_problem()) == (before, None)
        rotation.rotate()
        assert vault.fingerprints()[1:] == old
        vault.retired_key_file().unlink()
        assert (every_secret(), vault.key_problem()) == (before, None)
    assert last > len(before)


def test_a_write_after_the_row_was_read_wins(library, monkeypatch):
    reencrypt = vault.reencrypt

    def after_a_write(row, column):
        if column == "cursor":
            newer = vault.encrypt("newer", row, column)
            Connection.objects.filter(pk=row.pk).update(encrypted_cursor=newer)
        return reencrypt(row, column)

    monkeypatch.setattr(vault, "reencrypt", after_a_write)
    rotate_and_forget_the_old_key()

    library.refresh_from_db()
    assert vault.decrypt(library, "cursor") == "newer"


def test_it_waits_for_a_transaction_that_used_the_old_key(known):
    has_encrypted, may_commit = threading.Event(), threading.Event()
    row = Connection.objects.get(integration="logbook")

    @transaction.atomic
    def write_slowly():
        cursor = vault.encrypt("late", row, "cursor")
        has_encrypted.set()
        may_commit.wait(60)
        Connection.objects.filter(pk=row.pk).update(encrypted_cursor=cursor)

    def apart(work):
        work()
        connections.close_all()

    with ThreadPoolExecutor() as threads:
        writing = threads.submit(apart, write_slowly)
        has_encrypted.wait(60)
        rotating = threads.submit(apart, rotate_and_forget_the_old_key)
        wait([rotating], 1)
        may_commit.set()
    writing.result(), rotating.result()

    row.refresh_from_db()
    assert vault.decrypt(row, "cursor") == "late"


def test_two_commands_at_once_lose_no_key(known, settings, monkeypatch):
    settings.CELERY_BROKER_URL = "redis://unused"  # With PostgreSQL, no file is locked then.
    before, new_key = every_secret(), rotation.new_key
    has_read_the_keys, other_is_done = threading.Event(), threading.Event()

    def slowly_at_first():
        if not has_read_the_keys.is_set():
            has_read_the_keys.set()
            other_is_done.wait(2)
        return new_key()

    monkeypatch.setattr(rotation, "new_key", slowly_at_first)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(rotate_key)
        has_read_the_keys.wait(60)
        rotate_key()
        other_is_done.set()
    first.result()

    assert len(vault.fingerprints()) == 3
    vault.retired_key_file().unlink()
    assert every_secret() == before


@pytest.mark.parametrize("last_step", ["read", "refresh", "save"])
def test_a_stale_row_neither_needs_nor_brings_back_the_old_key(library, last_step):
    if last_step == "refresh":
        rotation.rotate()
        library.refresh_from_db()
    if last_step == "save":
        library.encrypted_cursor = vault.encrypt("saved", library, "cursor")
        library.save()
    before = every_secret()
    rotate_and_forget_the_old_key()

    assert vault.decrypt(library, "settings") == {"api_token": "library-töken"}
    library.name = "Renamed"
    library.save()

    assert every_secret() == before
    assert Connection.objects.get(pk=library.pk).name == "Renamed"


def test_values_that_no_key_opens_are_reported_and_left(library):
    lost, moved = "v1:0123456789abcdef:AAAA", library.encrypted_settings
    row = Connection.objects.filter(pk=library.pk)
    row.update(encrypted_settings=lost, encrypted_cursor=moved)

    said = rotate_key()

    assert f"connection {library.pk}: settings\n  connection {library.pk}: cursor\n" in said
    assert row.values_list("encrypted_settings", "encrypted_cursor").get() == (lost, moved)


def test_keys_from_the_environment(known, settings):
    before, old, new = every_secret(), vault.key_file().read_text().strip(), "n" * 32
    vault.key_file().unlink()

    settings.ENCRYPTION_KEYS = [new]
    with pytest.raises(CommandError, match="key is missing"):
        rotate_key()
    settings.ENCRYPTION_KEYS = [new, old]
    assert "TIDEGATE_ENCRYPTION_KEYS=NEW,OLD" in rotate_key()

    settings.ENCRYPTION_KEYS = [new]
    assert (every_secret(), vault.key_problem()) == (before, None)
    assert not vault.key_file().exists()


def test_a_host_that_still_writes_with_the_old_key_is_noticed(library, settings, monkeypatch):
    old, new = vault.key_file().read_text().strip(), "n" * 32

    def write_on_another_host():
        settings.ENCRYPTION_KEYS = [old, new]
        Connection.objects.filter(pk=library.pk).update(
            encrypted_cursor=vault.encrypt("again", library, "cursor")
        )
        settings.ENCRYPTION_KEYS = [new, old]

    write_on_another_host()
    monkeypatch.setattr(vault, "wait_for_writers", write_on_another_host)
    with pytest.raises(CommandError, match="still encrypts with another key"):
        rotate_key()


def test_a_late_writer_does_not_record_the_old_key_again(library, settings):
    old = vault.key_file().read_text().strip()
    rotate_and_forget_the_old_key()
    (new,) = vault.fingerprints()

    settings.ENCRYPTION_KEYS = [old]
    vault.use_newest_key()

    assert Installation.get().key_fingerprint == new
