from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from ...models import Role
from ...services.access import Access
from ...services.sync import records
from ...services.team import data_sets
from ..forms import NameForm, bound, refusals_on
from ..forms.data_sets import RetentionForm
from ..pages import came_from, data_set_page, done, show


@data_set_page("GET", "POST")
def settings(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Role.ADMIN)
    form = bound(NameForm, request, initial={"name": access.data_set.name})
    if form.is_valid():
        with refusals_on(form):
            data_sets.rename(access, form.cleaned_data["name"])
            return done(request, "The data set is renamed.", access, "data-set-settings")
    return _settings_page(request, access, form=form)


@data_set_page("POST")
def retention(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Role.ADMIN)
    form = bound(RetentionForm, request)
    if form.is_valid():
        with refusals_on(form):
            data_sets.keep_audit_for(access, form.cleaned_data["audit_days"])
            return done(request, "The retention is saved.", access, "data-set-settings")
    return _settings_page(request, access, retention=form)


def _settings_page(request: HttpRequest, access: Access, **posted: BaseForm) -> HttpResponse:
    untouched = {
        "form": NameForm(initial={"name": access.data_set.name}),
        "retention": RetentionForm(initial={"audit_days": access.data_set.audit_days}),
    }
    return show(request, "data_sets/settings.html", **(untouched | posted))


@data_set_page("POST")
def stop_writes(request: HttpRequest, access: Access, stopped: bool) -> HttpResponse:
    data_sets.stop_writes(access, stopped)
    if not stopped:  # Stopping has its banner.
        messages.success(request, "Writes are resumed.")
    return redirect(came_from(request, reverse("approvals", args=[access.data_set.slug])))


@data_set_page("GET", "POST")
def delete(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Role.ADMIN)
    if request.method != "POST":
        return show(request, "data_sets/delete.html", records=records.listed(access).count())
    data_sets.delete(access)
    messages.success(request, f"{access.data_set} is deleted.")
    return redirect("data-sets")
