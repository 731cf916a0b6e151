"""The people who can sign in."""

from django.contrib.auth.models import User
from django.db.models import QuerySet

from ..access import Caller
from ..refusals import Forbidden


def require_superuser(caller: Caller) -> None:
    if not caller.is_superuser:
        raise Forbidden("Only an administrator of this whole installation can manage people.")


def listed(caller: Caller) -> QuerySet[User]:
    require_superuser(caller)
    return User.objects.all()
