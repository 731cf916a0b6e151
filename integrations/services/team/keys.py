"""API keys, which are shown once and stored hashed, and whom they let in."""

import hashlib
import secrets
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from ...models import Agent, ApiKey
from ..access import Caller
from ..refusals import Unauthenticated
from . import key_use

UNKNOWN = "This API key is unknown or was revoked."


def digest(key: str) -> str:
    # A fast hash is enough: keys are random, not chosen by people.
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def issue(owner: User | Agent, **values: Any) -> tuple[ApiKey, str]:
    """The stored row, and the key itself. `key_changes` holds the rules for who may have one."""
    key = f"tg_{secrets.token_hex(24)}"
    values["agent" if isinstance(owner, Agent) else "user"] = owner
    return ApiKey.objects.create(prefix=key[:9], digest=digest(key), **values), key


def from_header(authorization: str) -> str:
    scheme, _, key = authorization.strip().partition(" ")
    if scheme.lower() != "bearer" or not key:
        raise Unauthenticated("Send an API key in the header `Authorization: Bearer KEY`.")
    return key.strip()


def authenticate(key: str, *, is_counted: bool = True) -> Caller:
    found = look_up(key)
    admit(found)
    if is_counted:
        key_use.count(found)
    return caller_of(found)


def look_up(key: str) -> ApiKey:
    found = ApiKey.objects.select_related("user", "agent").filter(digest=digest(key)).first()
    if found is None or (found.user and not found.user.is_active):
        is_whole = key.startswith("tg_") and len(key) == 51
        form = "" if is_whole else " A whole key is tg_ and 48 more characters."
        raise Unauthenticated(UNKNOWN + form)
    return found


def admit(key: ApiKey) -> None:
    """For every request, also one whose key is kept in memory. It never waits for the database."""
    if key.is_expired:
        advice = "Use the key that replaced it." if key.rotated_at else "Use a new one."
        raise Unauthenticated(
            f"This API key expired on {key.expires_at:%Y-%m-%d at %H:%M:%S} UTC. {advice}"
        )
    key_use.note(key)


def caller_of(key: ApiKey) -> Caller:
    return Caller(user=key.user, agent=key.agent, key_id=key.pk)


def line_of(key: ApiKey) -> QuerySet[ApiKey]:
    return ApiKey.objects.filter(Q(pk=key.line) | Q(first_of_line=key.line))


def lives_on(key_id: int) -> bool:
    """Whether a key that was not revoked still works, itself or as a rotation of it."""
    key = ApiKey.objects.filter(pk=key_id).first()
    return key is not None and any(
        not each.is_expired for each in line_of(key).filter(pk__gte=key_id)
    )


def have_one_holder(key_id: int | None, other_id: int | None) -> bool:
    if key_id is None or other_id is None:
        return False
    families = [key.family for key in ApiKey.objects.filter(pk__in=[key_id, other_id])]
    return key_id == other_id or (len(families) == 2 and families[0] == families[1])
