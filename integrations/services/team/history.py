"""The record of who changed connections, grants, roles and keys. It never holds a secret.

Nothing deletes from it: the people whom it records must not decide how long it lasts.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from django.db.models import QuerySet

from ...models import ApiKey, DataSet, Event, Role
from ...sdk.scrubbing import MASK
from ..access import Access, Caller
from ..listing import words_of
from ..plain import storable
from ..refusals import Forbidden

API_KEY = re.compile(r"tg_[0-9a-f]{48}")


def record(
    caller: Caller, data_set: DataSet | None, action: str, subject: object, **details: Any
) -> None:
    """Call it in the transaction of the change, so that neither exists without the other."""
    # A key may have been pasted where a name or a reason belongs.
    text = API_KEY.sub(MASK, json.dumps([str(subject), details], default=str))
    name, details = storable(json.loads(text))
    key = ApiKey.objects.filter(pk=caller.key_id).first() if caller.key_id else None
    event = Event(
        data_set=data_set,
        data_set_name=API_KEY.sub(MASK, data_set.name) if data_set else "",
        actor=str(caller),
        actor_key=str(key or ""),
        action=action,
        subject=name,
        details=details,
    )
    words = [event.data_set_name, event.actor, event.actor_key, action, name, *_words(details)]
    event.searched_text = " ".join(words).casefold()
    event.save()


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """What differs, by name, in the form that the pages show as a change."""
    return {
        name: {"before": before.get(name), "after": after.get(name)}
        for name in sorted({*before, *after})
        if before.get(name) != after.get(name)
    }


def of_data_set(access: Access) -> QuerySet[Event]:
    access.require(Role.VIEWER)
    return access.data_set.events.all()


def of_installation(caller: Caller) -> QuerySet[Event]:
    if not caller.is_superuser:
        raise Forbidden("Only a superuser can see the installation's history.")
    return Event.objects.filter(data_set=None)


def matching(
    events: QuerySet[Event], *, kind: str = "", actor: str = "", q: str = ""
) -> QuerySet[Event]:
    kind, actor = (storable(typed).strip() for typed in (kind, actor))
    if kind:
        events = events.filter(action__startswith=f"{kind.lower().replace(' ', '_')}.")
    if actor:
        events = events.filter(actor__iexact=actor)
    for word in words_of(q.casefold()):
        events = events.filter(searched_text__contains=word)
    return events.defer("searched_text")


def kinds(events: QuerySet[Event]) -> list[str]:
    actions = events.values_list("action", flat=True).distinct()
    return sorted({action.partition(".")[0] for action in actions})


def actors(events: QuerySet[Event]) -> list[str]:
    return sorted(events.values_list("actor", flat=True).distinct(), key=str.casefold)


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _words(item)
    elif value is not None:
        yield str(value)
