from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from ...models import Role
from ...services.access import Access, find, visible_data_sets
from ...services.refusals import Conflict, Invalid
from ...services.team import data_sets
from ..forms import MemberForm, bound
from ..pages import data_set_page, done, paged, show


@data_set_page("GET", "POST")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    """Posting adds a member, or changes the role of one."""
    form = bound(MemberForm, request)
    if form.is_valid():
        kind, name, role = (form.cleaned_data[key] for key in ("kind", "name", "role"))
        try:
            member = data_sets.set_role(access, role, **{kind: name})
            return done(request, f"{member} now has the {role} role.", access, "members")
        except Invalid as refusal:
            form.add_error("name", " ".join(refusal.errors.get(kind, [refusal.detail])))
        except Conflict as refusal:
            messages.error(request, refusal.detail)
            return redirect("members", access.data_set.slug)
    listing = paged(request, data_sets.members(access).order_by("pk"))
    return show(request, "data_sets/members.html", page=listing, form=form, roles=Role.choices)


@data_set_page("POST")
def remove(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    member = find(data_sets.members(access), pk)
    try:
        data_sets.remove_member(access, member)
        messages.success(request, f"{member} is no longer a member.")
    except Conflict as refusal:
        messages.error(request, refusal.detail)
    if visible_data_sets(access.caller).filter(pk=access.data_set.pk).exists():
        return redirect("members", access.data_set.slug)
    return redirect("data-sets")
