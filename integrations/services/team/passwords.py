"""Changing a password, and the links with which a forgotten or stolen one is replaced."""

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction
from django.utils.http import urlsafe_base64_encode

from ...models import PasswordReset
from .. import revision
from ..access import Caller, find
from ..refusals import Conflict, NotFound
from . import history, links, people

LINK_IS_DEAD = (
    "This link has been used, has expired or was replaced. Ask an administrator for a new one."
)


class _Tokens(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: User, timestamp: int) -> str:
        row = links.open_resets().filter(user_id=user.pk).values_list("pk", flat=True).first()
        return f"{super()._make_hash_value(user, timestamp)}:{row}"


tokens = _Tokens()


@transaction.atomic
def new_reset_link(caller: Caller, user: User) -> str:
    """The password ends at once, since it may be stolen. So do its sessions and earlier links."""
    people.lock_as_superuser(caller)
    if user == caller.user:
        raise Conflict("This would sign you out with no password. Use Change password instead.")
    user.refresh_from_db()
    if not user.is_active:
        raise Conflict(f"{user} is deactivated. Reactivate them first.")
    user.set_unusable_password()  # Django ends each session that began with another.
    _save(caller, user, "password.link_issued")
    PasswordReset.objects.create(user=user, maker=caller.require_person())
    who = urlsafe_base64_encode(str(user.pk).encode())
    return f"{settings.PUBLIC_URL}/reset/{who}/{tokens.make_token(user)}/"


@transaction.atomic
def reset(user: User) -> None:
    """Save the password set on the user, whose token was checked. Of two at once, one fails."""
    revision.lock()
    if not links.open_resets().filter(user=user).exists():
        raise NotFound(LINK_IS_DEAD)
    _save(Caller(user=user), user, "password.reset")


@transaction.atomic
def change(user: User) -> None:
    """Save the password set on the user, whose old one was checked."""
    revision.lock()
    if not find(User.objects.all(), user.pk).has_usable_password():
        raise Conflict("An administrator has just ended this password. Use their reset link.")
    _save(Caller(user=user), user, "password.changed")


def _save(caller: Caller, user: User, action: str) -> None:
    # Only this column, or a deactivation made meanwhile would be undone.
    user.save(update_fields=["password"])
    PasswordReset.objects.filter(user=user).delete()
    history.record(caller, None, action, user)
