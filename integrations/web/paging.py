"""Pages of a list that may be too long to count."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode
from uuid import UUID

from django.db.models import Model, QuerySet
from django.http import HttpRequest

PAGE_SIZE = 25
# A list is counted this far beyond the start of the page, and no further.
COUNTED_AHEAD = 250


@dataclass(frozen=True)
class Page[Item]:
    items: list[Item]
    # Query strings, which keep the filters.
    previous: str = ""
    next: str = ""
    first: int = 0
    total: int | None = None

    def __getitem__(self, index: int) -> Item:
        return self.items[index]

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def last(self) -> int:
        return self.first + len(self.items) - 1

    @property
    def has_other_pages(self) -> bool:
        return bool(self.previous or self.next)


def offset(request: HttpRequest, name: str = "page") -> int:
    number = request.GET.get(name, "")
    return max(int(number) - 1, 0) * PAGE_SIZE if number.isdecimal() and len(number) < 9 else 0


def paged[Row: Model](request: HttpRequest, rows: QuerySet[Row], name: str = "page") -> Page[Row]:
    start = offset(request, name)
    ids = rows.values_list("pk", flat=True)
    ahead = list(ids[start : start + COUNTED_AHEAD])
    if start and not ahead:
        start = _last_start(ids[:start].count())
        ahead = list(ids[start : start + COUNTED_AHEAD])
    total = start + len(ahead) if len(ahead) < COUNTED_AHEAD else None
    items = list(rows.filter(pk__in=ahead[:PAGE_SIZE]))
    return at(request, items, start, len(ahead) > PAGE_SIZE, total, name)


def paged_list[Item](
    request: HttpRequest, items: Sequence[Item], name: str = "page", *, is_whole: bool = True
) -> Page[Item]:
    start = min(offset(request, name), _last_start(len(items)))
    end, total = start + PAGE_SIZE, len(items) if is_whole else None
    return at(request, list(items[start:end]), start, end < len(items), total, name)


def paged_by_key[Row: Model](
    request: HttpRequest, rows: QuerySet[Row], before: UUID | None, after: UUID | None
) -> Page[Row]:
    """Newest first, and never counted, so a page costs the same however deep it is."""
    if after:
        rows = rows.filter(pk__gt=after).order_by("pk")
    else:
        rows = (rows.filter(pk__lt=before) if before else rows).order_by("-pk")
    found = list(rows[: PAGE_SIZE + 1])
    page, has_more = found[:PAGE_SIZE], len(found) > PAGE_SIZE
    if after:
        page.reverse()
    has_newer, has_older = (has_more, True) if after else (bool(before), has_more)
    newer = link(request, after=page[0].pk, before=None) if page and has_newer else ""
    older = link(request, before=page[-1].pk, after=None) if page and has_older else ""
    return Page(page, newer, older)


def at[Item](
    request: HttpRequest,
    items: list[Item],
    start: int,
    has_more: bool,
    total: int | None = None,
    name: str = "page",
) -> Page[Item]:
    """A page that was cut elsewhere."""
    number = start // PAGE_SIZE + 1
    previous = link(request, **{name: number - 1}) if start else ""
    following = link(request, **{name: number + 1}) if has_more else ""
    return Page(items, previous, following, start + 1, total)


def link(request: HttpRequest, **changes: object) -> str:
    """None removes a parameter."""
    given = request.GET.dict() | changes
    return "?" + urlencode({name: value for name, value in given.items() if value is not None})


def _last_start(count: int) -> int:
    return max(count - 1, 0) // PAGE_SIZE * PAGE_SIZE
