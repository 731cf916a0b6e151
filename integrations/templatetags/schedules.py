"""A source's schedule in words."""

import re
from datetime import timedelta
from zoneinfo import ZoneInfo

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timeuntil

from ..models import Connection

register = template.Library()

_UNITS = {"m": "minute", "h": "hour", "d": "day", "w": "week"}


@register.filter
def how_often(connection: Connection) -> str:
    if not connection.schedule:
        return "Only when asked"
    if interval := re.fullmatch("([0-9]+)([mhdw])", connection.schedule):
        count, unit = interval[1], _UNITS[interval[2]]
        return f"Every {unit}" if count == "1" else f"Every {count} {unit}s"
    return format_html("<code>{}</code> in {}", connection.schedule, connection.time_zone)


@register.filter
def next_run(connection: Connection) -> str:
    if connection.next_run_at is None:
        return ""
    moment = connection.next_run_at.astimezone(ZoneInfo(connection.time_zone))
    is_soon = moment - timezone.now() < timedelta(minutes=1)
    words = "within a minute" if is_soon else f"in {timeuntil(moment)}"
    exact = f"{moment:%a %d %b, %H:%M %Z}"
    return format_html('<time datetime="{}">{} ({})</time>', moment.isoformat(), words, exact)
