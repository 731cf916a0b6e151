"""Durations as seconds and sizes as bytes, from the several ways that NATS writes them."""

import re
from fractions import Fraction

_NANOSECONDS = {
    "y": 365 * 86_400 * 10**9,  # The server's year has no leap day.
    "d": 86_400 * 10**9,
    "h": 3_600 * 10**9,
    "ms": 10**6,  # Ahead of "m", so that the pattern tries it first.
    "m": 60 * 10**9,
    "s": 10**9,
    "\N{MICRO SIGN}s": 10**3,
    "us": 10**3,
    "ns": 1,
}
_PART = re.compile(rf"([0-9]{{1,20}}(?:\.[0-9]{{1,20}})?)({'|'.join(_NANOSECONDS)})")
_DURATION = re.compile(f"-?(?:{_PART.pattern})+")
_SIZE_UNITS = ("KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def seconds(duration: object) -> int | float | None:
    """Read text such as `1y2d3h4m5s` or `1.5ms`, or a count of nanoseconds. None if neither."""
    if isinstance(duration, str) and _DURATION.fullmatch(duration):
        total = sum(Fraction(n) * _NANOSECONDS[unit] for n, unit in _PART.findall(duration))
        nanoseconds = -total if duration.startswith("-") else total
    elif type(duration) is int and abs(duration) < 2**64:
        nanoseconds = Fraction(duration)
    else:
        return None
    value = round(float(nanoseconds / 10**9), 6)
    return int(value) if value.is_integer() else value


def limit(value: int) -> int | None:
    """None for no limit, which the server writes as 0, as -1, or as -1 cast to unsigned."""
    return value if 0 < value < 2**63 else None


def duration_text(total_seconds: float) -> str:
    """The two largest units that are not zero, such as `1y 12d`."""
    left, parts = max(int(total_seconds), 0), []
    for unit in "ydhms":
        count, left = divmod(left, _NANOSECONDS[unit] // 10**9)
        if count:
            parts.append(f"{count}{unit}")
    return " ".join(parts[:2]) or "0s"


def size_text(size: int) -> str:
    value, unit = float(size), "B"
    for larger in _SIZE_UNITS:
        if round(value, 1) < 1024:
            break
        value, unit = value / 1024, larger
    return f"{size} B" if unit == "B" else f"{value:.1f} {unit}"
