"""What a failed request means on these systems, where the status alone would mislead."""

import httpx

from integrations.sdk import IntegrationError, as_integration_error, concerns_every_item

# What reading one file or issue can raise. ValueError covers a malformed reply.
READ_ERRORS = (IntegrationError, httpx.HTTPError, ValueError)


class StartOver(Exception):
    """What has changed since the cursor cannot be worked out."""


def explained(response: httpx.Response, subject: str) -> IntegrationError | None:
    status, headers = response.status_code, response.headers
    if status == 404:
        return IntegrationError(
            "not_found",
            f"{subject} was not found. Check the address and the name, and that the "
            "connection's account may see it.",
        )
    if status == 423:
        return IntegrationError("http", "The repository is archived or locked, so nothing changed.")
    if status == 412:
        return IntegrationError("http", "The issue has open dependencies. Close those first.")
    is_spent = headers.get("x-ratelimit-remaining") == "0" or "retry-after" in headers
    if status in (403, 429) and is_spent:
        return IntegrationError(
            "rate_limited",
            "The server's allowance of requests is used up. Try again later. "
            "A connection that signs in is allowed more than one that does not.",
        )
    return None


def moved(subject: str) -> IntegrationError:
    return IntegrationError(
        "not_found",
        f"{subject} has moved, or a sign-in page is in the way. "
        "Check that the connection has the current address and repository name.",
    )


def is_missing(error: Exception) -> bool:
    return as_integration_error(error).kind == "not_found"


def is_unknown_object(error: Exception) -> bool:
    """For a hash that it does not have, Gitea answers 400, and GitHub 404 or 422."""
    return is_missing(error) or _status(error) in (400, 422)


def reason_to_skip(error: Exception) -> str:
    """Why one item could not be read. Raises the error if every other item would meet it too."""
    known = as_integration_error(error)
    is_locked_out = known.kind == "auth" and _status(error) != 403
    if concerns_every_item(error) or is_locked_out or known.kind in ("config", "internal"):
        raise error
    return known.message


def _status(error: Exception) -> int | None:
    return error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
