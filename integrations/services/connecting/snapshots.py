"""What the history says of a changed connection. Of a secret, only that it changed."""

import json
from dataclasses import dataclass
from typing import Any

from ...models import Connection
from ...sdk.fields import leaves
from ...sdk.scrubbing import Scrubber
from ...sdk.settings import secrets_in
from ..plain import shortened
from ..team import history
from . import stored

MAX_VALUE_LENGTH = 300

_COLUMNS = ("name", "schedule", "time_zone", "full_every_hours", "max_calls", "ca_certificate")


@dataclass(frozen=True, repr=False)
class Snapshot:
    """Each part is by the name that the API has for it."""

    plain: dict[str, Any]
    secret: dict[str, Any]
    scrubbed: list[str]


def of(connection: Connection) -> Snapshot:
    fields = connection.entry.visible_fields if connection.entry else ()
    values = stored.without_references(connection)
    plain = {column: getattr(connection, column) for column in _COLUMNS}
    plain |= {f"references.{path}": each for path, each in stored.references_of(connection).items()}
    secret: dict[str, Any] = {}
    for path, field, value in leaves(fields, values, "config."):
        if not field.secret:
            plain[path] = value
        elif field.kind == "map" and isinstance(value, dict):
            secret |= {f"{path}.{key}": item for key, item in value.items()}
        elif value:
            secret[path] = value
    return Snapshot(plain, secret, secrets_in(fields, values))


def changes_between(before: Snapshot, after: Snapshot) -> dict[str, Any]:
    scrubber = Scrubber([*before.scrubbed, *after.scrubbed])
    plain = {
        name: {when: _short(scrubber.content(value)) for when, value in change.items()}
        for name, change in history.differences(before.plain, after.plain).items()
    }
    return plain | dict.fromkeys(history.differences(before.secret, after.secret), "changed")


def _short(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value)
    return value if len(text) <= MAX_VALUE_LENGTH else shortened(text, MAX_VALUE_LENGTH)
