"""The filters above a list. A view asks for each value, and components/filters.html shows them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django import forms
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from ..services import listing
from ..services.access import find
from ..services.plain import storable
from .paging import paged_list

MAX_CHOICES = 50


@dataclass
class Control:
    name: str
    label: str
    value: str
    # An input's type. With options, it is a select.
    type: str = "text"
    hint: str = ""
    options: dict[str, str] = field(default_factory=dict)
    error: str = ""


class Filters:
    def __init__(self, request: HttpRequest) -> None:
        self._request = request
        self.controls: list[Control] = []
        # False if there is nothing to choose from, as in a new data set.
        self.has_choices = False
        self.is_set = False

    @property
    def has_errors(self) -> bool:
        return any(control.error for control in self.controls)

    @property
    def searches(self) -> bool:
        return any(control.type == "search" for control in self.controls)

    def search(self, label: str, hint: str, name: str = "q") -> str:
        return self._add(name, label, type="search", hint=hint).value

    def text(self, name: str, label: str, hint: str) -> str:
        return self._add(name, label, hint=hint).value

    def choice(self, name: str, label: str, options: Iterable[tuple[str, Any]]) -> str:
        """The first option holds unless another is chosen."""
        control = self._add(name, label, options={key: str(text) for key, text in options})
        if control.value not in control.options:
            control.value = control.value.lower()
        if control.value not in control.options:
            control.error = "That was not one of the choices." if control.value else ""
            control.value = next(iter(control.options))
        return control.value

    def day(self, name: str, label: str) -> date | None:
        control = self._add(name, label, type="date")
        try:
            day: date | None = forms.DateField(required=False).clean(control.value)
        except forms.ValidationError as error:
            control.error, day = error.messages[0], None
        return day

    def one_of[Row: Model](
        self, rows: QuerySet[Row], among: QuerySet[Row] | None = None
    ) -> Row | None:
        """One of `rows`, or of `among` by its id. Of too many to list, a name is asked for."""
        name = str(rows.model._meta.model_name)
        pk, typed = self._given(name), self._given(f"{name}_name")
        chosen = find(rows if among is None else among, pk) if pk else None
        found = _some(listing.containing(rows, typed, "name"))
        self.has_choices = bool(self.has_choices or found or typed)
        if typed and not chosen:
            exact = _some(rows.filter(name__iexact=typed)) if len(found) > 1 else found
            chosen = find(rows, next(iter(exact))) if len(exact) == 1 else None
        if len(found) > MAX_CHOICES or (typed and (chosen or not found)):
            control = self._add(f"{name}_name", name.capitalize(), hint="Part of its name")
            control.value = str(chosen or typed)
            problem = "Many have that name. Type more." if found else "None has that name."
        else:
            options = {"": "Any"} | found | ({str(chosen.pk): str(chosen)} if chosen else {})
            control = self._add(name, name.capitalize(), options=options)
            problem = "Several have that name. Choose one."
        control.error = problem if typed and not chosen else ""
        return chosen

    def _add(self, name: str, label: str, **parts: Any) -> Control:
        self.controls.append(Control(name, label, self._given(name), **parts))
        return self.controls[-1]

    def _given(self, name: str) -> str:
        value = query(self._request, name)
        self.is_set = self.is_set or bool(value)
        return value


def _some(rows: QuerySet[Any]) -> dict[str, str]:
    """Names by id. More than `MAX_CHOICES` means that there are too many."""
    found = rows.values_list("pk", "name")[: MAX_CHOICES + 1]
    return {str(pk): name for pk, name in sorted(found, key=lambda row: row[1].casefold())}


def any_or(options: Iterable[tuple[str, Any]]) -> list[tuple[str, Any]]:
    return [("", "Any"), *options]


def query(request: HttpRequest, name: str = "q") -> str:
    return str(storable(request.GET.get(name, ""))).strip()


def matches(query: str, *texts: str) -> bool:
    """Whether every word searched for is somewhere in the texts."""
    whole = " ".join(texts).casefold()
    return all(word in whole for word in query.casefold().split())


def by_name(request: HttpRequest, what: str, rows: Iterable[object]) -> dict[str, Any]:
    """Things with names, searched and sorted: the `page` and the `filters` for a template."""
    filters = Filters(request)
    typed = filters.search(f"Search {what}", "Part of a name")
    found = [row for row in rows if matches(typed, str(row))]
    found.sort(key=lambda row: str(row).casefold())
    filters.has_choices = filters.is_set or len(found) > 5
    return {"page": paged_list(request, found), "filters": filters}
