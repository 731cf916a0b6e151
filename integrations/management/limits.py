"""What the system allows a long-running process."""

import resource
from contextlib import suppress


def allow_many_files() -> None:
    """Each client and each pooled connection takes one, and the usual soft limit is 1024."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS names a hard limit that it will not grant.
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
