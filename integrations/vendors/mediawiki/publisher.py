"""Searching, reading and editing a wiki's pages by title."""

from functools import cached_property
from typing import Literal

from integrations.sdk import (
    Document,
    DocumentPublisher,
    DocumentSummary,
    IntegrationError,
    Undoable,
    html_to_line,
    undoes,
)

from .api import Json
from .base import WikiIntegration
from .errors import WikiError
from .pages import BATCH, Page, about_pages, batches, look_up, page_from, render, wikitext
from .scope import Scope, read_scope
from .titles import bad_title, checked_title

_UNDO_SUMMARY = "Undo a change made through Tidegate"


class MediaWikiPublisher(WikiIntegration, DocumentPublisher):
    """Let agents search, read and edit a wiki's pages. Their edits can be undone."""

    TYPE = "mediawiki_publisher"
    SETUP_STEPS = (
        "In the wiki, sign in as the account that Tidegate should use, and open "
        "`Special:BotPasswords`.",
        "Under Create a new bot password, enter a name such as `tidegate`.",
        "Tick the grants `Edit existing pages` and `Create, edit, and move pages`. Undoing a new "
        "page also needs `Delete pages, revisions, and log entries`, and an account that may "
        "delete.",
        "Enter the wiki's address, the bot's user name, such as `Account@tidegate`, and the "
        "generated password.",
        "Press Test connection, which says whether the account may edit, and then Save.",
    )

    def search(self, query: str, limit: int = 10) -> list[DocumentSummary]:
        # The built-in engine searches titles and text separately.
        snippets = self._matches(query, "title") | self._matches(query, "text")
        summaries: list[DocumentSummary] = []
        for ids in batches(list(snippets)):
            pages = look_up(self.api, self._scope, ids)
            summaries += (
                DocumentSummary(**_identity(page), snippet=snippets[id])
                for id in ids
                if (page := pages.get(id)) and not page.is_redirect and self._admits(page)
            )
            if len(summaries) >= limit:
                break
        return summaries[:limit]

    def get(self, id: str, format: Literal["readable", "source"] = "readable") -> Document:
        # The source of a redirect is the redirect, because that is what `publish` would replace.
        found = self._find(id, redirects=format == "readable")
        if found.get("missing") or not self._admits(page := page_from(found)):
            raise IntegrationError(
                "not_found", f"This connection has no page titled {id!r}. Use search to find it."
            )
        if format == "readable":
            return Document(**_identity(page), text=render(self.api, pageid=page.id).text)
        return Document(**_identity(page), text=wikitext(self.api, page))

    def publish(self, title: str, text: str, summary: str = "") -> Undoable[DocumentSummary]:
        found = self._find(title)
        page = None if found.get("missing") else page_from(found)
        self._check_filters(found, page, text)
        guard = {"baserevid": page.revision, "nocreate": True} if page else {"createonly": True}
        saved = self.api.write("edit", title=found["title"], text=text, summary=summary, **guard)
        result = DocumentSummary(
            id=saved["title"],
            title=saved["title"],
            url=found["canonicalurl"],
            updated_at=saved.get("newtimestamp") or (page and page.updated_at),
        )
        token = {"page": saved["pageid"], "title": saved["title"]}
        return Undoable(
            result, token | {"from": saved.get("oldrevid"), "to": saved.get("newrevid")}
        )

    @undoes("publish")
    def unpublish(self, token: Json) -> None:
        if token["to"] is None:
            return  # The page already had that text.
        page = look_up(self.api, self._scope, [token["page"]]).get(token["page"])
        if page is None or (page.revision, page.title) != (token["to"], token["title"]):
            raise IntegrationError(
                "http",
                f"{token['title']} has been edited, moved or deleted since, so nothing was "
                "undone. Use the page's history on the wiki.",
            )
        if not token["from"]:
            self.api.write("delete", pageid=page.id, reason=_UNDO_SUMMARY)
            return
        self.api.write(
            "edit",
            pageid=page.id,
            undo=token["to"],
            undoafter=token["from"],
            baserevid=token["to"],
            nocreate=True,
            summary=_UNDO_SUMMARY,
        )

    @cached_property
    def _scope(self) -> Scope:
        return read_scope(self.api, self.settings)

    def _abilities(self, site: Json, user: Json) -> str:
        if site.get("readonly"):
            return "; may not edit: the wiki is read-only"
        if "blockid" in user and not user.get("blockpartial"):
            return "; may not edit: the account is blocked"
        if "edit" not in user["rights"]:
            return "; may not edit: use a bot password that is granted editing"
        if "createpage" not in user["rights"]:
            return "; may edit, but not create pages"
        if "delete" not in user["rights"]:
            return "; may edit, but not delete, so a new page cannot be undone"
        return "; may edit"

    def _matches(self, query: str, what: str) -> dict[int, str]:
        """Snippets by page id, best match first."""
        try:
            found = self.api.read(
                list="search",
                srsearch=query,
                srwhat=what,
                srnamespace=self._scope.namespaces,
                srprop="snippet",
                # The engine cannot filter by category, so that is done on what it finds.
                srlimit=10 * BATCH if self._scope.categories else BATCH,
            )
        except WikiError as error:
            if error.code == "search-title-disabled":  # CirrusSearch has titles in its text search.
                return {}
            raise
        return {
            row["pageid"]: html_to_line(row.get("snippet", "")) for row in found["query"]["search"]
        }

    def _find(self, title: str, redirects: bool = False) -> Json:
        reply = self.api.read(
            titles=checked_title(title), redirects=redirects, **about_pages(self._scope)
        )
        if not reply["query"].get("pages"):
            raise bad_title(title, "It leads to another wiki, or to a loop of redirects.")
        found: Json = reply["query"]["pages"][0]
        if found.get("invalid"):
            raise bad_title(title, found["invalidreason"])
        if found["ns"] < 0:
            raise bad_title(title, "Its namespace holds no stored pages.")
        return found

    def _admits(self, page: Page) -> bool:
        return self._admits_namespace(page.namespace) and self._scope.admits_categories(
            page.categories
        )

    def _admits_namespace(self, number: int) -> bool:
        return not self.settings.namespaces or number in self._scope.namespaces

    def _check_filters(self, found: Json, page: Page | None, text: str) -> None:
        categories = " or ".join(f"[[{title}]]" for title in self._scope.categories)
        if not self._admits_namespace(found["ns"]):
            problem = f"Choose a title in the namespace {' or '.join(self.settings.namespaces)}."
        elif page and not self._admits(page):
            problem = f"It exists and is not in {categories}. Choose another title."
        elif categories and not self._scope.admits_categories(
            render(self.api, title=found["title"], text=text, pst=True).categories
        ):
            problem = f"Add {categories} to the text."
        else:
            return
        raise IntegrationError(
            "invalid_arguments", f"{found['title']} is outside this connection's filter. {problem}"
        )


def _identity(page: Page) -> Json:
    return {"id": page.title, "title": page.title, "url": page.url, "updated_at": page.updated_at}
