"""Keeping a title from meaning anything but one page."""

import re

from integrations.sdk import IntegrationError

# The wiki would not refuse all of these. It splits at |, cuts at # and decodes &name;.
_MISREAD = re.compile(r"[#<>\[\]|{}\x00-\x1f\x7f]|&[^\W_]+;")


def checked_title(title: str) -> str:
    if found := _MISREAD.search(title):
        raise bad_title(title, f"It cannot hold {found[0]!r}.")
    if not title.strip(" _:"):
        raise bad_title(title, "It is blank.")
    return title


def bad_title(title: str, reason: str) -> IntegrationError:
    return IntegrationError(
        "invalid_arguments", f"{title!r} is not the title of a page. {reason} Choose another."
    )
