"""What a provider's connection lists, and an admin's review of it."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from ...services.access import Access, find
from ...services.calling import catalogues
from ...services.calling.catalogues import ListedTool
from ...services.connecting import connections
from ..display import readable
from ..filters import Filters, any_or, matches
from ..forms import input_key
from ..pages import conflict_as_message, data_set_page, show
from ..paging import paged_list

MAX_SKIPPED_SHOWN = 200
_KINDS = [("reads", "Reads"), ("writes", "Writes"), ("new", "Not reviewed")]


@data_set_page("GET", "POST")
def index(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    connection = find(connections.listed(access), pk)
    catalogue = catalogues.of(access, connection)
    tools = catalogues.listed(catalogue)
    if request.method == "POST":
        writes = _changes(tools, request.POST)
        with conflict_as_message(request):
            # Never blank, which would accept definitions that nobody has seen.
            catalogues.review(access, connection, writes, request.POST.get("seen") or "nothing")
            messages.success(request, f"Saved: {len(writes)} tool{pluralize(len(writes))} changed.")
        return redirect(request.get_full_path())
    filters = Filters(request)
    query = filters.search("Search tools", "Words in the name or description")
    only = filters.choice("only", "Kind", any_or(_KINDS))
    found = [
        tool
        for tool in tools
        if {"reads": not tool.writes, "writes": tool.writes, "new": tool.needs_review}.get(
            only, True
        )
        and matches(query, tool.name, tool.definition["description"])
    ]
    page = paged_list(request, sorted(found, key=lambda tool: not tool.needs_review))
    return show(
        request,
        "providers/index.html",
        connection=connection,
        catalogue=catalogue,
        skipped=sorted(catalogue.skipped.items())[:MAX_SKIPPED_SHOWN],
        to_review=sum(tool.needs_review for tool in tools),
        can_review=access.can_administer and bool(connection.catalogue_digest),
        page=page,
        rows=[_row(tool) for tool in page],
        filters=filters,
    )


def _row(tool: ListedTool) -> dict[str, Any]:
    changes = readable.changes(tool.reviewed, tool.definition) if tool.needs_review else []
    return {"tool": tool, "key": input_key(tool.name), "changes": changes}


def _changes(tools: list[ListedTool], posted: QueryDict) -> dict[str, bool]:
    """Only tools that were accepted or classified anew, so the rest still follow the provider."""
    changes = {}
    for tool in tools:
        kind = posted.get(f"kind:{input_key(tool.name)}")
        if kind in ("read", "write") and (tool.needs_review or tool.writes != (kind == "write")):
            changes[tool.name] = kind == "write"
    return changes


@data_set_page("POST")
def refresh(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    if not catalogues.refresh(access, find(connections.listed(access), pk)).error:
        messages.success(request, "The list is up to date.")
    return redirect("provider", access.data_set.slug, pk)
