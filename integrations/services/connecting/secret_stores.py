"""Where a reference can point: the environment, the secrets folder and the system's keyring."""

import os
import re
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from django.conf import settings
lazy import keyring

from ...sdk.roots import open_without_links

# No variable that Tidegate itself reads may ever start with this.
ENV_PREFIX = "TIDEGATE_REF_"
KEYRING_SERVICE = "tidegate"
KEYRING_SECONDS = 5
MAX_BYTES = 64 * 1024
MAX_NAME_LENGTH = 255

# A locked keyring may wait for a person, and must hold up nothing else meanwhile.
_keyring_threads = ThreadPoolExecutor(4, "keyring")


class Unusable(Exception):
    """The message says why, and never quotes a value."""


def clean(typed: str) -> str:
    """The reference in its one spelling. Whether anything is there is not looked at."""
    store, _, name = (part.strip() for part in typed.partition(":"))
    store = store.lower()
    if store not in _READERS or not name:
        raise Unusable(f"Write env:{ENV_PREFIX}NAME, file:NAME or keyring:NAME.")
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise Unusable(f"Give a name of one line and up to {MAX_NAME_LENGTH} characters.")
    if store == "env" and not re.fullmatch(rf"{ENV_PREFIX}\w+", name, re.ASCII):
        raise Unusable(f"The variable's name must be {ENV_PREFIX} and then letters, digits or _.")
    if store == "file" and (Path(name).is_absolute() or ".." in Path(name).parts):
        raise Unusable("Give the file's name inside TIDEGATE_SECRETS_DIR, with no / or .. first.")
    return f"{store}:{name}"


def read(reference: str) -> str:
    """This blocks, so keep it off the loop."""
    store, _, name = clean(reference).partition(":")
    text = _READERS[store](name)
    if not text.strip():
        raise Unusable("It is empty.")
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise Unusable(_TOO_LARGE)
    return text


def _from_environment(name: str) -> str:
    if name not in os.environ:
        raise Unusable("The variable is not set.")
    return os.environ[name]


def _from_file(name: str) -> str:
    # Kubernetes swaps a link and removes its old target, maybe between our two steps.
    with suppress(OSError):
        return _file_text(name)
    try:
        return _file_text(name)
    except FileNotFoundError:
        raise Unusable("There is no such file in TIDEGATE_SECRETS_DIR.") from None
    except OSError as error:
        raise Unusable(f"{error.strerror}.") from None


def _file_text(name: str) -> str:
    folder, data_folder, path = (
        Path(os.path.realpath(each))
        for each in (settings.SECRETS_DIR, settings.DATA_DIR, settings.SECRETS_DIR / name)
    )
    if not path.is_relative_to(folder):
        raise Unusable("It leads outside TIDEGATE_SECRETS_DIR.")
    if path.is_relative_to(data_folder) and data_folder.is_relative_to(folder):
        raise Unusable("It is one of Tidegate's own files.")
    with open(path, "rb", opener=open_without_links) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise Unusable("It is not a regular file.")
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise Unusable(_TOO_LARGE)
    try:
        return re.sub(r"\r?\n\Z", "", content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Unusable("It is not UTF-8 text.") from None


def _from_keyring(name: str) -> str:

    asked = _keyring_threads.submit(keyring.get_password, KEYRING_SERVICE, name)
    try:
        text = asked.result(KEYRING_SECONDS)
    except TimeoutError:
        asked.cancel()
        raise Unusable("The keyring did not answer in time. It may be locked.") from None
    except Exception as error:
        raise Unusable(f"The keyring cannot be used ({type(error).__name__}).") from None
    if text is None:
        raise Unusable(f"The keyring has no such entry for the service {KEYRING_SERVICE}.")
    return text


_TOO_LARGE = f"It is over the limit of {MAX_BYTES // 1024} KB."
_READERS = {"env": _from_environment, "file": _from_file, "keyring": _from_keyring}
