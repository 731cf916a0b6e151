"""Finding secrets in text, in the spellings that requests and replies give them."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus, unquote

MASK = "[redacted]"
# In content, a shorter secret would match ordinary words.
MIN_CONTENT_SECRET = 8
_MAX_LEARNT = 12


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._first = list(secrets)
        self._later: list[str] = []
        self.learn([])

    def learn(self, secrets: Iterable[str]) -> None:
        """Also scrub these, such as renewed tokens. Only the latest few are remembered."""
        new = [secret for secret in secrets if secret not in self._first]
        self._later = [*dict.fromkeys([*new, *self._later])][:_MAX_LEARNT]
        known = [*self._first, *self._later]
        parts = {part for secret in known for part in _parts(secret) if part.strip()}
        self._long = _all_spellings(part for part in parts if len(part) >= MIN_CONTENT_SECRET)
        self._short = _all_spellings(part for part in parts if len(part) < MIN_CONTENT_SECRET)

    def finds(self, text: str) -> bool:
        """Whether text or JSON holds a secret that `content` would remove."""
        # This runs twice for every record of a sync, and `any` would take three times as long.
        for spelling in self._long:  # noqa: SIM110
            if spelling in text:
                return True
        return False

    def content(self, value: Any) -> Any:
        """Scrub JSON data, keys included."""
        if isinstance(value, str):
            for spelling in self._long:
                value = value.replace(spelling, MASK)
            return value
        if isinstance(value, dict):
            return {self.content(key): self.content(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.content(item) for item in value]
        if isinstance(value, int | float) and self.finds(str(value)):
            return MASK
        return value

    def message(self, text: str) -> str:
        """Scrub an error or a log line, of short secrets too."""
        text = self.content(text)
        for spelling in self._short:
            # One to three characters would otherwise be cut out of most words.
            edge = r"\b" if len(spelling) < 4 and spelling.isalnum() else ""
            text = re.sub(edge + re.escape(spelling) + edge, MASK, text)
        return text


def _parts(secret: str) -> Iterator[str]:
    """The secret, and the pieces of it that another system may echo on their own."""
    yield secret
    yield secret.strip()
    if scheme := re.fullmatch(r"(?i)(?:bearer|basic|token) +(\S+)", secret):
        yield scheme[1]
    for password in re.findall(r"(?i)(?:://[^/:@]*:|\b(?:password|pwd)=)([^@;&\s]+)", secret):
        yield from (password, unquote(password))
    if "\n" in secret.strip():
        yield from (line for line in secret.splitlines() if len(line) >= 40)


def _all_spellings(secrets: Iterable[str]) -> list[str]:
    found = {spelling for secret in secrets for spelling in _spellings(secret)}
    in_json = {json.dumps(spelling, ensure_ascii=False)[1:-1] for spelling in found}
    # Longest first, so that no tail of a longer spelling is left behind.
    return sorted(found | in_json, key=len, reverse=True)


def _spellings(secret: str) -> Iterator[str]:
    raw = secret.encode(errors="replace")
    escaped = json.dumps(secret)[1:-1]
    yield from (secret, escaped, escaped.replace("/", r"\/"), repr(raw)[2:-1], repr(secret)[1:-1])
    yield from (quote(raw), quote(raw, safe=""), quote_plus(raw), html.escape(secret))
    # As httpx writes a path and a query, and as PHP writes a form.
    yield from (quote(raw, safe="!$%&'()*+,/:;=?@[\\]^|"), quote_plus(raw).replace("~", "%7E"))
    if len(raw) < 4:
        return
    yield raw.hex()
    # Inside a longer value, such as Basic credentials, base64 can start at three offsets.
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + raw).decode()
        core = encoded[(0, 2, 3)[offset] : (offset + len(raw)) * 4 // 3]
        yield from (core, core.replace("+", "-").replace("/", "_"))
