"""Moving every encrypted value to the newest key. It may stop anywhere, and be repeated."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from django.apps import apps
from django.conf import settings

from ...keyfiles import new_key, read_lines, write_lines
from ...models import Installation, Sealed
from ...models.sealed import PREFIX
from .. import revision
from ..refusals import Conflict
from . import vault

BATCH_SIZE = 100
MAX_PASSES = 5


@dataclass
class Outcome:
    reencrypted: int = 0
    # Where the values are that no key opens.
    unreadable: list[str] = field(default_factory=list)
    was_interrupted: bool = False


def encrypted_columns() -> list[tuple[type[Sealed], str]]:
    return [
        (model, each.name.removeprefix(PREFIX))
        for model in apps.get_models()
        if issubclass(model, Sealed)
        for each in model._meta.concrete_fields
        if each.name.startswith(PREFIX)
    ]


def rotate() -> Outcome:
    """One at a time, or a key may be lost. It makes a key only where the keys are in a file."""
    if problem := vault.key_problem():
        raise Conflict(problem)
    if settings.ENCRYPTION_KEYS:
        return _move_to_newest_key()
    keys = read_lines(vault.key_file())
    # A file with more is that of a rotation which was interrupted.
    was_interrupted = len(keys) > 1
    if not was_interrupted:
        keys = [new_key(), *keys]
        write_lines(vault.key_file(), keys)
    outcome = _move_to_newest_key()
    retired = dict.fromkeys([*keys[1:], *read_lines(vault.retired_key_file())])
    write_lines(vault.retired_key_file(), list(retired))
    write_lines(vault.key_file(), keys[:1])
    return replace(outcome, was_interrupted=was_interrupted)


def reencrypt_all() -> Outcome:
    outcome = Outcome()
    for model, column in encrypted_columns():
        for batch in _under_other_keys(model, column):
            for row in batch:
                try:
                    outcome.reencrypted += _reencrypt(row, column)
                except vault.Unreadable:
                    outcome.unreadable.append(f"{model._meta.verbose_name} {row.pk}: {column}")
    return outcome


def _move_to_newest_key() -> Outcome:
    vault.use_newest_key()
    total = 0
    for _ in range(MAX_PASSES):
        vault.wait_for_writers()
        last = reencrypt_all()
        total += last.reencrypted
        if not last.reencrypted and Installation.get().key_fingerprint == vault.fingerprints()[0]:
            revision.bump()
            return Outcome(total, last.unreadable)
        vault.use_newest_key()
    raise Conflict(
        "A running process still encrypts with another key. Restart each process with the same "
        "keys as this command, then run it again. Keep the older keys until then."
    )


def _under_other_keys(model: type[Sealed], column: str) -> Iterator[list[Sealed]]:
    name, newest = PREFIX + column, vault.prefix_of(vault.fingerprints()[0])
    filled = model._base_manager.filter(**{f"{name}__gt": ""})
    rows = filled.exclude(**{f"{name}__startswith": newest}).order_by("pk")
    batch = list(rows[:BATCH_SIZE])
    while batch:
        yield batch
        batch = list(rows.filter(pk__gt=batch[-1].pk)[:BATCH_SIZE])


def _reencrypt(row: Sealed, column: str) -> int:
    """Only over the value that was read. One row at a time, so that it cannot deadlock."""
    name = PREFIX + column
    unchanged = type(row)._base_manager.filter(pk=row.pk, **{name: getattr(row, name)})
    return unchanged.update(**{name: vault.reencrypt(row, column)})
