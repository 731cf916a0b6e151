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

from ...keyfiles import read_or_generate
from ...models import Installation, Sealed
from .. import revision
from ..refusals import Conflict

_FORMAT = "v1"
_NONCE_BYTES = 12


class Unreadable(Exception):
    """The value was encrypted with a key that this process lacks, or for another row."""


def key_file() -> Path:
    return Path(settings.DATA_DIR) / "encryption.key"


def key_problem() -> str | None:
    """Why this process must not write secrets. On a new installation, this settles the key."""
    recorded = Installation.get().key_fingerprint
    if not recorded:
        newest = next(iter(_ciphers(generate=True)))
        Installation.objects.filter(key_fingerprint="").update(key_fingerprint=newest)
        recorded = Installation.get().key_fingerprint
    if recorded in _ciphers():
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
    """The value for the row's `encrypted_{column}`."""
    if problem := key_problem():
        raise Conflict(problem)
    fingerprint, cipher = next(iter(_ciphers().items()))
    # From the first use of a newer key, a process without it counts as having the wrong one.
    Installation.objects.exclude(key_fingerprint=fingerprint).update(key_fingerprint=fingerprint)
    nonce = os.urandom(_NONCE_BYTES)
    sealed = nonce + cipher.encrypt(nonce, json.dumps(data).encode(), row.label_of(column).encode())
    return f"{_FORMAT}:{fingerprint}:{base64.b64encode(sealed).decode()}"


def decrypt(row: Sealed, column: str) -> Any:
    stored, label = getattr(row, f"encrypted_{column}"), row.label_of(column)
    try:
        _, fingerprint, encoded = stored.split(":")
        sealed = base64.b64decode(encoded)
        nonce, ciphertext = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
        return json.loads(_ciphers()[fingerprint].decrypt(nonce, ciphertext, label.encode()))
    except (KeyError, ValueError, InvalidTag):
        raise Unreadable from None


def _ciphers(*, generate: bool = False) -> dict[str, AESGCM]:
    """By fingerprint, newest first."""
    keys = settings.ENCRYPTION_KEYS
    if not keys and (generate or key_file().exists()):
        keys = read_or_generate(key_file()).split()
    return dict(map(_derive, keys))


@cache
def _derive(key: str) -> tuple[str, AESGCM]:
    derived = HKDF(SHA256(), length=40, salt=None, info=b"tidegate vault").derive(key.encode())
    return derived[32:].hex(), AESGCM(derived[:32])
