from collections.abc import Iterable

from django import template

from ..models import ApiKey

register = template.Library()


@register.filter
def working(keys: Iterable[ApiKey]) -> list[ApiKey]:
    return [key for key in keys if not key.is_expired]
