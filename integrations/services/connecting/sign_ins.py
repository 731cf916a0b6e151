"""Keeping failed sign-ins, over all processes, below the number that locks an account."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from ...models import SignIns
from ...sdk import IntegrationError
from ...sdk.errors import NotSentError, as_integration_error, may_have_landed
from .. import loop

WINDOW = timedelta(minutes=6)
MAX_FAILURES = 2
# How long to wait for another attempt with the same password, before it counts as lost.
PATIENCE = timedelta(seconds=15)

_SENDING, _REFUSED, _UNKNOWN = "sending", "refused", "unknown"


@contextmanager
def guard(account: str, password: str, is_test: bool) -> Iterator[None]:
    """An attempt counts as failed from before it is sent, so a crash cannot hide one."""
    account, password = _hashed(account.casefold()), _hashed(f"{account.casefold()}\0{password}")
    while not _in_database(_begin, account, password, is_test):
        time.sleep(0.1)
    try:
        yield
    except Exception as error:
        _in_database(_end, account, password, _outcome(error))
        raise
    _in_database(_end, account, password, None)


@transaction.atomic
def _begin(account: str, password: str, is_test: bool) -> bool:
    """False while the same password is being tried elsewhere."""
    row, now = _locked(account), timezone.now().timestamp()
    recent = {key for key, (at, _) in row.attempts.items() if now - at < WINDOW.total_seconds()}
    at, outcome = row.attempts.get(password, (0, None))
    if outcome == _SENDING and now - at < PATIENCE.total_seconds():
        return False
    if outcome == _REFUSED and (password in recent or not is_test):
        raise IntegrationError(
            "auth",
            "This password was refused, and is not sent again because that could lock the "
            "account. Enter the right one. If it is right now, press Test six minutes after the "
            "refusal or later.",
        )
    if password in recent or len(recent) >= MAX_FAILURES:
        raise IntegrationError(
            "rate_limited",
            "Sign-ins to this account have just failed, and more could lock it. "
            "Try again in six minutes.",
        )
    row.attempts[password] = (now, _SENDING)
    row.save()
    return True


@transaction.atomic
def _end(account: str, password: str, outcome: str | None) -> None:
    row = _locked(account)
    row.attempts.pop(password, None)
    if outcome:
        row.attempts[password] = (timezone.now().timestamp(), outcome)
    row.save()


def _outcome(error: Exception) -> str | None:
    """None where the password cannot have been checked."""
    if isinstance(error, NotSentError):
        return None
    kind = as_integration_error(error).kind
    if kind == "auth":
        return _REFUSED
    may_have_arrived = may_have_landed(error, after_accepted_request=False)
    return _UNKNOWN if may_have_arrived or kind == "http" else None


def _locked(account: str) -> SignIns:
    return SignIns.objects.select_for_update().get_or_create(account=account)[0]


def _hashed(text: str) -> str:
    return salted_hmac(__name__, text.encode(errors="replace"), algorithm="sha256").hexdigest()


def _in_database(work: Callable[..., Any], *arguments: Any) -> Any:
    # Integrations run on hundreds of threads, which must not each open a connection.
    return loop.run(loop.in_database(work, *arguments))
