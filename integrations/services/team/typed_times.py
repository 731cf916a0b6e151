"""Dates and lengths of time, as people type them. Each function raises ValueError with advice."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

_SECONDS = {
    ("s", "sec", "second"): 1,
    ("min", "minute"): 60,
    ("h", "hr", "hour"): 3600,
    ("d", "day"): 86400,
    ("w", "wk", "week"): 7 * 86400,
    ("mo", "month"): 30 * 86400,
    ("y", "yr", "year"): 365 * 86400,
}
_SPAN = re.compile(r"(?:in )?(?:([0-9]{1,6}(?:\.[0-9]+)?) ?|an? |one )([a-z]+?)s?")
_CLOCK = re.compile(r"(.+?),? (?:at )?([0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?)(?: ?(?:utc|gmt|z))?")
_DAY_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_END_OF_DAY = time(23, 59, 59)


def span(typed: str) -> timedelta:
    """As in "30 days" or "12h". A month is 30 days."""
    if match := _SPAN.fullmatch(_plain(typed)):
        for names, seconds in _SECONDS.items():
            if match[2] in names:
                return timedelta(seconds=min(float(match[1] or 1) * seconds, 1e11))
    raise ValueError("Give a number and a unit, such as 15 minutes, 1 hour or 7 days.")


def moment(typed: str, now: datetime) -> datetime:
    """A span from now, a day (its end), or a day and a time. In UTC unless it has an offset."""
    text = _plain(typed)
    with suppress(ValueError):
        return now + span(text)
    if re.match(r"[0-9-]{8,10}[t ][0-9]", text):
        with suppress(ValueError):
            exact = datetime.fromisoformat(text.upper())
            return exact if exact.tzinfo else exact.replace(tzinfo=UTC)
    clock = _END_OF_DAY
    if match := _CLOCK.fullmatch(text):
        with suppress(ValueError):
            text, clock = match[1], time(*map(int, match[2].split(":")))  # type: ignore[arg-type]
    if re.search(r"[0-9](:[0-9]| ?[ap]m\b)", text):
        raise ValueError(
            "Give a day that exists and a 24-hour time in UTC, or add an offset, "
            f"as in {now.year + 1}-03-31 14:00+02:00."
        )
    return datetime.combine(_day(text, now.date()), clock, UTC)


def _day(text: str, today: date) -> date:
    if text in ("today", "tomorrow"):
        return today + timedelta(days=text == "tomorrow")
    bare = re.sub(r"(?<=[0-9])(st|nd|rd|th)\b|\bof\b|(?<=\bsep)t\b", "", text)
    words = re.sub(r"[-/., ]+", " ", bare).strip()
    readings = set()
    for pattern in _DAY_FORMATS:
        # Wherever dates are written with dots, the day comes before the month.
        if not (pattern == "%m %d %Y" and "." in text):
            with suppress(ValueError):
                readings.add(datetime.strptime(words, pattern).replace(tzinfo=UTC).date())
    if len(readings) > 1:
        raise ValueError(f"That could mean two days. Write {min(readings)} or {max(readings)}.")
    if not readings:
        raise ValueError(
            f"Give a date that exists, with its year, such as {today.year + 1}-03-31 or "
            f"31 March {today.year + 1}, or a length of time, such as 90 days."
        )
    return readings.pop()


def _plain(typed: str) -> str:
    return " ".join(typed[:100].lower().split())
