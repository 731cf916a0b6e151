"""API keys, which are shown once and stored hashed."""

import hashlib
import secrets

from django.contrib.auth.models import User

from ...models import Agent, ApiKey
from ..access import Caller
from ..refusals import Unauthenticated


def digest(key: str) -> str:
    # A fast hash is enough: keys are random, not chosen by people.
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def issue(owner: User | Agent) -> tuple[ApiKey, str]:
    """The stored row, and the key itself."""
    key = f"tg_{secrets.token_hex(24)}"
    field = "agent" if isinstance(owner, Agent) else "user"
    return ApiKey.objects.create(prefix=key[:9], digest=digest(key), **{field: owner}), key


def from_header(authorization: str) -> str:
    scheme, _, key = authorization.strip().partition(" ")
    if scheme.lower() != "bearer" or not key:
        raise Unauthenticated("Send an API key in the header `Authorization: Bearer KEY`.")
    return key.strip()


def authenticate(key: str) -> Caller:
    found = ApiKey.objects.select_related("user", "agent").filter(digest=digest(key)).first()
    if found is None or (found.user and not found.user.is_active):
        raise Unauthenticated("This API key is unknown or was revoked.")
    return Caller(user=found.user, agent=found.agent, key_id=found.pk)
