"""Authenticated encryption of what is stored, bound to the row that holds it."""

import base64
import json
import os
from functools import cache
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings
from django.db import connection, transaction

from ...keyfiles import read_lines, read_or_generate
from ...models import Installation, Sealed
from ...models.sealed import PREFIX
from .. import revision
from ..refusals import Conflict

_FORMAT = "v1"
_NONCE_BYTES = 12
_WRITERS_LOCK = int.from_bytes(b"tg vault")


class Unreadable(Exception):
    """The value was encrypted with a key that this process lacks, or for another row."""


def key_file() -> Path:
    return Path(settings.DATA_DIR) / "encryption.key"


def retired_key_file() -> Path:
    return Path(settings.DATA_DIR) / "retired.key"


def fingerprints() -> list[str]:
    """Of the keys that this process can read with. It writes with the first."""
    current = _ciphers()
    return list(current | _retired()) if current else []


def is_retired(fingerprint: str) -> bool:
    return fingerprint in _retired().keys() - _ciphers().keys()


def prefix_of(fingerprint: str) -> str:
    """How each value that this key encrypted begins."""
    return f"{_FORMAT}:{fingerprint}:"


def has_the_key() -> bool:
    """Unlike `key_problem`, this never makes one."""
    recorded = Installation.objects.values_list("key_fingerprint", flat=True).first()
    return not recorded or recorded in fingerprints()


def key_problem() -> str | None:
    """Why this process must not write secrets. On a new installation, this settles the key."""
    recorded = Installation.get().key_fingerprint
    if not recorded:
        newest = next(iter(_ciphers(generate=True)))
        Installation.objects.filter(key_fingerprint="").update(key_fingerprint=newest)
        recorded = Installation.get().key_fingerprint
    if recorded in fingerprints():
        return None
    return (
        "The encryption key is missing, or is not the one that this database was written with. "
        f"Nothing was changed. Restore {key_file().name} in the data folder, or set "
        "TIDEGATE_ENCRYPTION_KEYS. If the key is lost, run `tidegate reset-key`, then enter each "
        "connection's settings again."
    )


def reset_key() -> None:
    """Accept this process's key. What the old one encrypted stays, in case it turns up."""
    Installation.set(key_fingerprint=next(iter(_ciphers(generate=True))))
    revision.bump()


def encrypt(data: Any, row: Sealed, column: str) -> str:
    """The value for the row's `encrypted_{column}`. Store it in the same transaction."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock_shared(%s)", [_WRITERS_LOCK])
    if problem := key_problem():
        raise Conflict(problem)
    use_newest_key()
    return _seal(json.dumps(data).encode(), row.label_of(column))


def decrypt(row: Sealed, column: str) -> Any:
    field, label = PREFIX + column, row.label_of(column)
    try:
        return json.loads(_open(getattr(row, field), label))
    except Unreadable:
        if not getattr(row, field):
            raise
    # The key may have been rotated since the row was read.
    stored = type(row)._base_manager.filter(pk=row.pk).values_list(field, flat=True).first()
    return json.loads(_open(stored or "", label))


def reencrypt(row: Sealed, column: str) -> str:
    """The same value under the newest key."""
    label = row.label_of(column)
    return _seal(_open(getattr(row, PREFIX + column), label), label)


def use_newest_key() -> None:
    """From now on, a process without that key counts as having the wrong one."""
    newest, *older = fingerprints()
    # Only forwards: this process may have read its keys just before a rotation.
    if older:
        Installation.objects.filter(key_fingerprint__in=older).update(key_fingerprint=newest)


def wait_for_writers() -> None:
    """Until each transaction that has encrypted something has ended."""
    # On SQLite, beginning a transaction does that.
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_WRITERS_LOCK])


def _seal(plain: bytes, label: str) -> str:
    fingerprint, cipher = next(iter(_ciphers().items()))
    nonce = os.urandom(_NONCE_BYTES)
    sealed = nonce + cipher.encrypt(nonce, plain, label.encode())
    return prefix_of(fingerprint) + base64.b64encode(sealed).decode()


def _open(stored: str, label: str) -> bytes:
    try:
        _, fingerprint, encoded = stored.split(":")
        cipher = _ciphers().get(fingerprint) or _retired()[fingerprint]
        sealed = base64.b64decode(encoded)
        return cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], label.encode())
    except KeyError, ValueError, InvalidTag:
        raise Unreadable from None


def _ciphers(*, generate: bool = False) -> dict[str, AESGCM]:
    """By fingerprint, newest first."""
    if generate and not settings.ENCRYPTION_KEYS:
        read_or_generate(key_file())
    return dict(map(_derive, settings.ENCRYPTION_KEYS or read_lines(key_file())))


def _retired() -> dict[str, AESGCM]:
    return dict(map(_derive, read_lines(retired_key_file())))


@cache
def _derive(key: str) -> tuple[str, AESGCM]:
    derived = HKDF(SHA256(), length=40, salt=None, info=b"tidegate vault").derive(key.encode())
    return derived[32:].hex(), AESGCM(derived[:32])
