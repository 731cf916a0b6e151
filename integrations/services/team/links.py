"""Invitations and reset links work only while their maker could make them again."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from ...models import Invitation, Membership, PasswordReset, Role, Standing
from ..access import Caller
from . import history


def open_invitations() -> QuerySet[Invitation]:
    maker = OuterRef("maker")
    is_admin = Exists(
        Membership.objects.filter(
            Q(user=maker) | Q(group__user=maker), data_set=OuterRef("data_set"), role=Role.ADMIN
        )
    )
    return Invitation.objects.filter(
        Q(maker__is_superuser=True) | Q(is_admin, standing=Standing.GUEST),
        maker__is_active=True,
        expires_at__gt=timezone.now(),
    ).select_related("maker", "data_set")


def open_resets() -> QuerySet[PasswordReset]:
    return PasswordReset.objects.filter(
        user__is_active=True, maker__is_active=True, maker__is_superuser=True
    )


def delete_lapsed(caller: Caller) -> None:
    """Call it after taking a right away, so that giving the right back revives no link."""
    lapsed = Invitation.objects.exclude(pk__in=open_invitations().values("pk"))
    for each in lapsed.filter(expires_at__gt=timezone.now()):
        history.record(caller, each.data_set, "invitation.lapsed", each, maker=str(each.maker))
    lapsed.delete()
    PasswordReset.objects.exclude(pk__in=open_resets().values("pk")).delete()
