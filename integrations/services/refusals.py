"""How a service says no. Each surface shows these in its own way."""

from collections.abc import Mapping

from ..sdk import ErrorKind


class Refusal(Exception):
    status = 400
    # How it is told to a model, which gets errors as data rather than as HTTP statuses.
    kind: ErrorKind = "invalid_arguments"

    def __init__(self, detail: str, errors: Mapping[str, list[str]] | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        # Messages by the dotted path of the field that they are about.
        self.errors = dict(errors or {})


class Invalid(Refusal):
    @classmethod
    def fields(cls, errors: Mapping[str, list[str]]) -> Invalid:
        parts = (f"{path}: {' '.join(messages)}" for path, messages in errors.items())
        return cls(" ".join(parts), errors)

    @classmethod
    def field(cls, path: str, message: str) -> Invalid:
        return cls.fields({path: [message]})


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403
    kind = "auth"


class NotFound(Refusal):
    status = 404
    kind = "not_found"


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class RateLimited(Refusal):
    status = 429
    kind = "rate_limited"

    def __init__(self, detail: str, retry_after: int) -> None:
        super().__init__(detail)
        self.retry_after = retry_after  # seconds


class Busy(RateLimited, Conflict):
    """Also a Conflict, so that a form shows it and keeps what was typed."""
