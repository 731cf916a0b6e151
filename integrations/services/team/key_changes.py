"""Making, rotating and revoking keys. No key gets round its own expiry or limit by these."""

import time
from datetime import datetime, timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ...models import Agent, ApiKey, RateWindow
from .. import revision
from ..access import Caller, enter, find
from ..names import clean_name
from ..refusals import Conflict, Forbidden, Invalid, Unauthenticated
from . import data_sets, history, keys, typed_times

MAX_LIFE_YEARS = 100
MAX_GRACE = timedelta(days=30)
MAX_REQUESTS_PER_MINUTE = 1_000_000
# Far longer than a call can wait for approval, for which it needs the row of its key.
REPLACED_KEPT_FOR = timedelta(days=30)

_IN_BROWSER = "Do this in the browser."


def own(caller: Caller) -> QuerySet[ApiKey]:
    return caller.require_person().api_keys.all()


@transaction.atomic
def create(
    caller: Caller,
    owner: User | Agent,
    *,
    name: str = "",
    expires_at: str | None = None,
    requests_per_minute: int | None = None,
) -> tuple[ApiKey, str]:
    """The stored row, and the key itself. `expires_at` is as a person typed it."""
    acting = _begin(caller, owner)
    _require_may_issue(acting)
    now = timezone.now()
    end = _expiry((expires_at or "").strip(), now, acting.expires_at if acting else None)
    row, key = keys.issue(
        owner,
        name=_name(name),
        expires_at=end,
        lifetime=end and end - now,
        requests_per_minute=_limit(requests_per_minute),
        first_of_family=acting.family if acting and isinstance(owner, User) else None,
    )
    _record(caller, "key.created", row, **_terms(row))
    return row, key


@transaction.atomic
def rotate(caller: Caller, old: ApiKey, grace: str | None = None) -> tuple[ApiKey, str]:
    """A new key on the same terms. The old one works for `grace`, but no longer than it would."""
    acting = _begin(caller, _owner(old))
    old, now = find(ApiKey.objects.all(), old.pk), timezone.now()
    if old.rotated_at:
        raise Conflict("This key was already rotated. Rotate the key that replaced it.")
    _require_may_issue(acting, replacing=old)
    old_ends_at = now + _grace((grace or "").strip())
    row, key = keys.issue(
        _owner(old),
        name=old.name,
        expires_at=_renewed_expiry(old, now, acting.expires_at if acting else None),
        lifetime=_lifetime(old),
        requests_per_minute=old.requests_per_minute,
        # The waiting calls of a key that had expired must not come back to life.
        first_of_line=None if old.is_expired else old.line,
        first_of_family=old.family,
    )
    old.rotated_at, old.expires_at = now, min(old_ends_at, old.expires_at or old_ends_at)
    old.save(update_fields=["rotated_at", "expires_at"])
    ending = {"new_key": str(row), "old_key_ends": _shown(old.expires_at)}
    _record(caller, "key.rotated", old, **ending, new_key_expires=_terms(row)["expires"])
    return row, key


@transaction.atomic
def revoke(caller: Caller, key: ApiKey) -> None:
    _begin(caller, _owner(key))
    if ApiKey.objects.filter(pk=key.pk).delete()[0]:
        _record(caller, "key.revoked", key)


def prune() -> None:
    """Forget keys that were replaced long ago, and minutes that are over."""
    cutoff = timezone.now() - REPLACED_KEPT_FOR
    ApiKey.objects.filter(rotated_at__isnull=False, expires_at__lt=cutoff).delete()
    RateWindow.objects.filter(ends_at__lt=time.time() - 3600).delete()


def _begin(caller: Caller, owner: User | Agent) -> ApiKey | None:
    """Check that the caller looks after this owner's keys. Gives the key that the caller uses."""
    if isinstance(owner, Agent):
        data_sets.lock_as_admin(enter(caller, owner.data_set.slug))
        find(Agent.objects.all(), owner.pk)
    elif caller.require_person() != owner and not caller.is_superuser:
        raise Forbidden("These keys belong to someone else.")
    else:
        revision.lock()
        # A key made just after a deactivation would come to life with the reactivation.
        find(User.objects.filter(is_active=True), owner.pk)
    if caller.key_id is None:
        return None
    if acting := ApiKey.objects.filter(pk=caller.key_id).first():
        return acting
    raise Unauthenticated(keys.UNKNOWN)


def _require_may_issue(acting: ApiKey | None, replacing: ApiKey | None = None) -> None:
    if acting is None or acting == replacing:
        return
    if acting.rotated_at:
        raise Forbidden("A key that was rotated cannot make keys. Use the key that replaced it.")
    # Even a key with a lower limit would add to the requests of whoever holds both.
    if acting.requests_per_minute:
        raise Forbidden(
            "A key with a rate limit can rotate itself, but cannot make or rotate other keys, "
            f"an agent's first key included. {_IN_BROWSER}"
        )
    # Or it would hold a key that can approve its calls.
    if replacing and replacing.user_id and replacing.family != acting.family:
        raise Forbidden(
            f"Of your own keys, a key can rotate only itself and those that it made. {_IN_BROWSER}"
        )


def _name(typed: str) -> str:
    if history.API_KEY.search(typed):
        raise Invalid.field("name", "That is a key. A name is shown to others, so give another.")
    return clean_name(typed) if typed.strip() else ""


def _limit(given: int | None) -> int | None:
    if given is not None and not 1 <= given <= MAX_REQUESTS_PER_MINUTE:
        message = f"Give 1 to {MAX_REQUESTS_PER_MINUTE:,}, or leave it out for no limit."
        raise Invalid.field("requests_per_minute", message)
    return given


def _expiry(typed: str, now: datetime, latest: datetime | None) -> datetime | None:
    if not typed:
        return latest
    try:
        end = None if typed.lower() in ("never", "none") else typed_times.moment(typed, now)
    except ValueError as error:
        raise Invalid.field("expires_at", str(error)) from None
    if end and end <= now:
        raise Invalid.field("expires_at", "That time has passed. Give one in the future.")
    if end and end.year > now.year + MAX_LIFE_YEARS:
        raise Invalid.field("expires_at", f"Give a time within {MAX_LIFE_YEARS} years, or none.")
    if latest and (end is None or end > latest):
        message = f"Your key expires at {_shown(latest)}, and cannot make one that outlives it."
        raise Invalid.field("expires_at", message)
    return end


def _grace(typed: str) -> timedelta:
    try:
        grace = timedelta() if typed.lower() in ("", "0", "none") else typed_times.span(typed)
    except ValueError as error:
        raise Invalid.field("grace", str(error)) from None
    if grace > MAX_GRACE:
        raise Invalid.field("grace", f"Give at most {MAX_GRACE.days} days.")
    return grace


def _lifetime(key: ApiKey) -> timedelta | None:
    return key.lifetime or (key.expires_at - key.created_at if key.expires_at else None)


def _renewed_expiry(old: ApiKey, now: datetime, latest: datetime | None) -> datetime | None:
    end = now + lifetime if (lifetime := _lifetime(old)) else None
    if latest is None:
        return end
    # Cutting it short instead would stop whatever uses it, on a day that nobody chose.
    if old.expires_at is None or old.expires_at > latest:
        raise Forbidden(
            f"Your key expires at {_shown(latest)}, and cannot rotate one that outlives it. "
            f"{_IN_BROWSER}"
        )
    return min(end or latest, latest)


def _owner(key: ApiKey) -> User | Agent:
    return key.agent or User.objects.get(pk=key.user_id or 0)


def _terms(key: ApiKey) -> dict[str, Any]:
    expires = _shown(key.expires_at) if key.expires_at else "never"
    return {"expires": expires, "requests_per_minute": key.requests_per_minute or "no limit"}


def _shown(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}"


def _record(caller: Caller, action: str, key: ApiKey, **details: Any) -> None:
    data_set = key.agent.data_set if key.agent else None
    history.record(caller, data_set, action, f"{key} of {_owner(key)}", **details)
