"""The tools on a page, found without opening the connections that come after them."""

from itertools import count

from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from ..models import Connection
from ..registry import registry
from ..services import listing, loop
from ..services.calling.toolbox import Offer, Toolbox
from .filters import matches

_AT_ONCE = 50


def with_tools(toolbox: Toolbox) -> QuerySet[Connection]:
    """Those that may have a tool. Only opening them tells for sure."""
    return toolbox.active().filter(_may_have(""))


def first(
    toolbox: Toolbox, query: str, only: str, chosen: Connection | None, wanted: int
) -> tuple[list[Offer], bool]:
    """At least so many, or else all, by their connections' names. And whether that is all."""
    rows = with_tools(toolbox).filter(*map(_may_have, listing.words_of(query)))
    rows = (rows.filter(pk=chosen.pk) if chosen else rows).order_by(Lower("name"), "pk")
    found: list[Offer] = []
    for start in count(0, _AT_ONCE):
        pks = list(rows.values_list("pk", flat=True)[start : start + _AT_ONCE])
        for each in loop.run(toolbox.resolve_these(pks)):
            found += [offer for offer in each.offers.values() if _fits(offer, query, only)]
        if len(pks) < _AT_ONCE or len(found) >= wanted:
            break
    return found, len(pks) < _AT_ONCE


def _may_have(word: str) -> Q:
    kinds = [
        entry.id
        for entry in registry().integrations.values()
        if entry.provides_tools
        or any(matches(word, spec.name, spec.description) for spec in entry.tools.values())
    ]
    if not word:
        return Q(integration__in=kinds)
    # A tool's full name starts with its connection's slug.
    in_name = listing.has_word(word, "name") | listing.has_word(word.partition("_")[0], "slug")
    return Q(integration__in=kinds) | in_name


def _fits(offer: Offer, query: str, only: str) -> bool:
    spec = offer.spec
    is_of_kind = only in ("", "writes" if spec.options.writes else "reads")
    return is_of_kind and matches(
        query, offer.name, spec.name, spec.description, offer.connection.name
    )
