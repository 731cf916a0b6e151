"""The tags and filters of the pages."""

from datetime import datetime, timedelta
from typing import Any

from django import template
from django.http import HttpRequest
from django.template.loader_tags import BLOCK_CONTEXT_KEY
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince

from ..models import Call, Grant, Run
from ..registry import registry
from ..services.access import Access
from ..services.calling import calls
from ..services.operations import worker
from ..services.storage import vault
from ..web.display import markdown, readable
from ..web.display.tabs import TABS
from ..web.grant_editor import type_name

register = template.Library()
register.filter(readable.visible)
register.filter(readable.parts)
register.filter(markdown.is_web_address)

_TONES = {
    "good": ("active", "succeeded", "passed", "allowed"),
    "busy": ("queued", "running", "sending"),
    "warning": ("partial", "pending", "unknown", "asks", "needs_settings", "needs_authorization"),
    "bad": ("failed", "unavailable"),
}


@register.inclusion_tag("components/tabs.html")
def tabs(request: HttpRequest, access: Access, current: str = "") -> dict[str, Any]:
    """`current` names the tab of a page whose address is under none."""
    links = [
        (tab, reverse(tab.route, args=[access.data_set.slug]))
        for tab in TABS
        if access.role and access.role.rank >= tab.role.rank
    ]
    above = [(len(url), tab.route) for tab, url in links if request.path.startswith(url)]
    current = current or max(above, default=(0, ""))[1]
    return {
        "tabs": [(tab, url, tab.route == current) for tab, url in links],
        "waiting": calls.waiting(access).count(),
    }


@register.simple_tag(takes_context=True)
def repeat(context: template.Context, block: str) -> str:
    """A block once more, which `{% block %}` does not allow."""
    node: template.Node = context.render_context[BLOCK_CONTEXT_KEY].get_block(block)
    return node.render(context)


@register.inclusion_tag("components/banners.html")
def banners(request: HttpRequest) -> dict[str, Any]:
    unavailable = registry().unavailable if request.user.is_superuser else {}
    return {"key_problem": vault.key_problem(), "unavailable": list(unavailable.items())}


@register.simple_tag
def waits_for_worker(access: Access) -> bool:
    active = Run.objects.filter(connection__data_set=access.data_set, status__in=Run.ACTIVE)
    return active.exists() and not worker.is_alive()


@register.filter
def badge(status: str) -> str:
    """A status as a word, in a colour that suits it."""
    tone = next((tone for tone, statuses in _TONES.items() if status in statuses), "neutral")
    word = status.replace("_", " ").capitalize()
    return format_html('<span class="badge {}">{}</span>', tone, word)


@register.filter
def ago(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    age, exact = timezone.now() - moment, f"{moment:%Y-%m-%d %H:%M:%S %Z}"
    if age < -timedelta(minutes=1):
        words = exact  # Another system's clock may say anything.
    else:
        words = "just now" if age < timedelta(minutes=1) else f"{timesince(moment, depth=1)} ago"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def duration(run: Run) -> str:
    if run.started_at is None:
        return ""
    elapsed = (run.finished_at or timezone.now()) - run.started_at
    minutes, seconds = divmod(max(1, round(elapsed.total_seconds())), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


@register.filter
def call_badge(call: Call) -> str:
    if call.status == Call.Status.PENDING and call.started_at:
        return badge("sending")
    return badge("undone" if call.is_undone else call.status)


@register.filter
def policy_badge(policy: str) -> str:
    return badge({"allow": "allowed", "ask": "asks", "deny": "denied"}.get(policy, policy))


@register.filter
def grant_name(grant: Grant) -> str:
    if grant.integration_type:
        return f"{type_name(grant.integration_type)} (type)"
    return grant.connection.name if grant.connection else "The whole data set"
