"""The record of who changed connections, grants, roles and keys. It never holds a secret."""

from typing import Any

from ...models import DataSet, Event
from ..access import Caller
from ..plain import storable


def record(
    caller: Caller, data_set: DataSet | None, action: str, subject: object, **details: Any
) -> None:
    """Call it in the transaction of the change, so that neither exists without the other."""
    Event.objects.create(
        data_set=data_set,
        actor=str(caller),
        action=action,
        subject=storable(str(subject)),
        details=storable(details),
    )
