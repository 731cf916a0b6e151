"""The namespace and category filters, in the wiki's own terms."""

from collections.abc import Iterable
from dataclasses import dataclass

from integrations.sdk import IntegrationError

from .api import Api, Json
from .settings import MediaWikiSettings
from .titles import checked_title

_CATEGORY_NAMESPACE = 14


@dataclass(frozen=True)
class Scope:
    namespaces: list[int]
    categories: list[str]  # Full titles, as the wiki spells them.
    missing_categories: list[str]

    def admits_categories(self, names: Iterable[str]) -> bool:
        """Whether a page in these categories, named without their prefix, passes the filter."""
        wanted = {title.partition(":")[2] for title in self.categories}
        return not wanted or not wanted.isdisjoint(name.replace("_", " ") for name in names)

    def require_categories(self) -> None:
        if self.missing_categories:
            raise IntegrationError(
                "config",
                f"The wiki has no {', '.join(self.missing_categories)}. Check the spelling and "
                "the capitals at Special:Categories.",
            )


def read_scope(api: Api, settings: MediaWikiSettings) -> Scope:
    site = api.read(meta="siteinfo", siprop=["namespaces", "namespacealiases"])["query"]
    spaces = [space for space in site["namespaces"].values() if space["id"] >= 0]
    numbers = _numbers_by_name(spaces, site["namespacealiases"])
    for name in settings.namespaces:
        if _fold(name) not in numbers:
            known = ", ".join(space["name"] or "Main" for space in spaces)
            raise IntegrationError(
                "config", f"The wiki has no namespace {name!r}. Choose from: {known}."
            )
    chosen = {numbers[_fold(name)] for name in settings.namespaces}
    categories = _look_up_categories(api, settings.categories, numbers)
    return Scope(
        namespaces=sorted(chosen or (space["id"] for space in spaces if space.get("content"))),
        categories=sorted(page["title"] for page in categories),
        # A category exists once it has a description page or a member.
        missing_categories=[
            page["title"]
            for page in categories
            if page.get("missing") and not page.get("categoryinfo", {}).get("size")
        ],
    )


def _numbers_by_name(spaces: list[Json], aliases: list[Json]) -> dict[str, int]:
    numbers = {"main": 0, "(main)": 0} | {_fold(alias["alias"]): alias["id"] for alias in aliases}
    for space in spaces:
        for name in (str(space["id"]), space["name"], space.get("canonical") or space["name"]):
            numbers[_fold(name)] = space["id"]
    return numbers


def _look_up_categories(api: Api, names: list[str], numbers: dict[str, int]) -> list[Json]:
    titles = []
    for name in names:
        prefix, _, rest = name.partition(":")
        has_prefix = rest and numbers.get(_fold(prefix)) == _CATEGORY_NAMESPACE
        try:
            titles.append(f"Category:{checked_title(rest if has_prefix else name)}")
        except IntegrationError as error:
            raise IntegrationError("config", f"Check the categories: {error}") from None
    if not titles:
        return []
    pages: list[Json] = api.read(titles=titles, prop="categoryinfo")["query"]["pages"]
    return [page | {"missing": True} if page.get("invalid") else page for page in pages]


def _fold(name: str) -> str:
    return name.replace("_", " ").strip(" :").casefold()
