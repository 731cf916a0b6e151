"""How each concern is worded, and the page where it is mended."""

from dataclasses import dataclass
from typing import NamedTuple

from django.urls import reverse
from django.utils.http import urlencode

from ...models import DataSet
from ...services.operations import attention
from ...services.operations.attention import Cause, Concern, Kind


class _Wording(NamedTuple):
    one: str
    several: str
    tone: str
    # The page of them all, and that of one.
    route: str
    route_of_one: str = ""
    advice: str = ""


DECISION = "busy"
_WORDINGS = {
    Kind.APPROVALS: _Wording(
        "1 call waits for approval", "calls wait for approval", DECISION, "approvals", "call"
    ),
    Kind.HELD_DELETIONS: _Wording(
        "1 run holds deletions", "runs hold deletions", DECISION, "runs", "run"
    ),
    Kind.TOOLS_TO_REVIEW: _Wording(
        "1 tool needs review", "tools need review", DECISION, "connections", "provider"
    ),
    Kind.WRITES_STOPPED: _Wording(
        "All writes are stopped",
        "",
        "bad",
        "approvals",
        advice="A person stopped them. New ones are denied until an admin resumes them.",
    ),
    Kind.UNKNOWN_WRITES: _Wording(
        "1 write has an unknown outcome",
        "writes have an unknown outcome",
        "bad",
        "audit-log",
        "call",
    ),
    Kind.FAILING: _Wording(
        "1 connection is failing", "connections are failing", "bad", "connections"
    ),
    Kind.RECONNECT: _Wording(
        "1 connection needs authorization",
        "connections need authorization",
        "warning",
        "connections",
    ),
    Kind.NEEDS_SETTINGS: _Wording(
        "1 connection needs settings", "connections need settings", "warning", "connections"
    ),
    Kind.UNAVAILABLE: _Wording(
        "1 connection is unavailable", "connections are unavailable", "warning", "connections"
    ),
    Kind.CHANNELS: _Wording(
        "1 notification channel is failing",
        "notification channels are failing",
        "warning",
        "channels",
    ),
    Kind.FINDINGS: _Wording(
        "1 finding is open", "findings are open", "warning", "findings", "finding"
    ),
}
_STATUSES = {Kind.FINDINGS: "open", Kind.RECONNECT: "needs_authorization"}


@dataclass(frozen=True)
class Item:
    data_set: DataSet
    headline: str
    tone: str
    url: str
    advice: str
    causes: list[tuple[Cause, str]]


def is_decision(concern: Concern) -> bool:
    return _WORDINGS[concern.kind].tone == DECISION


def item(concern: Concern) -> Item:
    wording = _WORDINGS[concern.kind]
    causes = [(cause, _url_of_one(concern, cause)) for cause in concern.causes]
    headline = wording.one if concern.count == 1 else f"{concern.count:,} {wording.several}"
    is_single = len(causes) == 1 and concern.kind != Kind.APPROVALS
    url = causes[0][1] if is_single else _url_of_all(concern)
    return Item(concern.data_set, headline, wording.tone, url, wording.advice, causes)


def _url_of_all(concern: Concern) -> str:
    url = reverse(_WORDINGS[concern.kind].route, args=[concern.data_set.slug])
    if concern.kind == Kind.UNKNOWN_WRITES:
        return f"{url}?status=unknown&writes=true&since={attention.unknown_since():%Y-%m-%d}"
    return f"{url}?status={_STATUSES[concern.kind]}" if concern.kind in _STATUSES else url


def _url_of_one(concern: Concern, cause: Cause) -> str:
    wording, slug = _WORDINGS[concern.kind], concern.data_set.slug
    if wording.route_of_one == "call":
        return reverse("call", args=[cause.pk])
    if wording.route_of_one:
        return reverse(wording.route_of_one, args=[slug, cause.pk])
    if wording.route == "connections":
        # It has no page of its own. Its card has every button that could mend it.
        query = urlencode({"q": cause.subject})
        return f"{reverse('connections', args=[slug])}?{query}#connection-{cause.pk}"
    return _url_of_all(concern)
