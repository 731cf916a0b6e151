import os
import shutil
import subprocess
import sys
import threading

import keyring
import pytest
from django.apps import apps
from hypothesis import given, strategies
from hypothesis import settings as hypothesis_settings
from keyring.backend import KeyringBackend

from integrations.sdk import IntegrationError, file_roots
from integrations.services.connecting import secret_stores
from integrations.services.connecting.secret_stores import Unusable, clean, read


@pytest.fixture
def folder(settings, tmp_path):
    settings.SECRETS_DIR = tmp_path / "secrets"
    settings.SECRETS_DIR.mkdir()
    return settings.SECRETS_DIR


@pytest.mark.parametrize(
    ("content", "value"),
    [(b"a\n", "a"), (b"a\r\n", "a"), (b" a \n\n", " a \n"), (b"\xef\xbb\xbfa", "a")],
)
def test_one_final_line_break_is_dropped(folder, content, value):
    (folder / "key").write_bytes(content)
    assert read(" File: key ") == value


def test_a_kubernetes_volume_is_followed_through_an_update(folder):
    (folder / "key").symlink_to("..data/key")
    for version in ("one", "two"):
        (folder / f"..{version}").mkdir()
        (folder / f"..{version}/key").write_text(version)
        (folder / "..data_tmp").symlink_to(f"..{version}")
        (folder / "..data_tmp").rename(folder / "..data")
        assert read("file:key") == version
        shutil.rmtree(folder / f"..{version}")


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.symlink_to("../outside"), "leads outside"),
        (lambda path: path.symlink_to(path), "symbolic links"),
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "directory"),
        (lambda path: path.write_bytes(b"x" * (64 * 1024 + 1)), "64 KB"),
        (lambda path: path.write_bytes(b"\xff"), "UTF-8"),
        (lambda path: path.write_text(" \n"), "empty"),
    ],
)
def test_a_file_that_cannot_be_used(folder, make, said):
    (folder.parent / "outside").write_text("private")
    make(folder / "key")
    with pytest.raises(Unusable, match=said):
        read("file:key")


def test_a_secrets_folder_around_the_data_folder_does_not_open_it(folder, settings):
    settings.DATA_DIR = folder
    (folder / "secret.key").write_text("private")
    with pytest.raises(Unusable, match="own files"):
        read("file:secret.key")


def test_no_integration_can_read_the_secrets_folder(folder, settings, monkeypatch):
    for name in ("_roots", "_data_folders"):
        monkeypatch.setattr(file_roots, name, getattr(file_roots, name))
    settings.FILE_ROOTS = [folder.parent]
    apps.get_app_config("integrations").ready()
    (folder / "key").write_text("private")
    (folder.parent / "link").symlink_to(folder / "key")
    (folder.parent / "open").write_text("public")
    assert file_roots.read(folder.parent / "open") == b"public"
    for path in (folder / "key", folder.parent / "link"):
        with pytest.raises(IntegrationError, match="secrets folder"):
            file_roots.read(path)


@hypothesis_settings(derandomize=True, deadline=None)
@given(strategies.sampled_from(["env:", "env:TIDEGATE_REF_", "file:", ""]), strategies.text())
def test_what_is_accepted_stays_in_its_place(start, rest):
    try:
        reference = clean(start + rest)
    except Unusable:
        return
    assert clean(reference) == reference
    assert reference.startswith(("env:TIDEGATE_REF_", "file:", "keyring:"))
    assert not reference.startswith("file:/") and ".." not in reference[5:].split("/")


class Entries(KeyringBackend):
    priority = 0

    def __init__(self):
        self.entries = {}

    def get_password(self, service, username):
        found = self.entries.get((service, username))
        return found() if callable(found) else found

    def set_password(self, service, username, password):
        self.entries[service, username] = password


@pytest.fixture
def backend(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", Entries())


def test_the_keyring_is_read_under_one_service(backend):
    keyring.set_password("other", "wiki", "private")
    with pytest.raises(Unusable, match="no such entry"):
        read("keyring:wiki")
    for value in ("one", "two"):
        keyring.set_password("tidegate", "wiki", value)
        assert read("keyring:wiki") == value


def test_a_keyring_that_hangs_is_given_up(backend, monkeypatch):
    monkeypatch.setattr(secret_stores, "KEYRING_SECONDS", 0.05)
    keyring.set_password("tidegate", "wiki", (released := threading.Event()).wait)
    try:
        with pytest.raises(Unusable, match="did not answer"):
            read("keyring:wiki")
    finally:
        released.set()


def test_the_keyring_is_imported_only_when_needed():
    script = (
        f"import sys, django; django.setup(); import {secret_stores.__name__}; print(*sys.modules)"
    )
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    modules = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert secret_stores.__name__ in modules.split() and "keyring" not in modules.split()
