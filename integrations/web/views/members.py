from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from ...models import Role
from ...services.access import Access, find, visible_data_sets
from ...services.team import data_sets
from ..filters import by_name
from ..forms import bound
from ..forms.people import GROUP_SUFFIX, MemberForm
from ..pages import conflict_as_message, data_set_page, done, show


@data_set_page("GET", "POST")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    """Posting adds a member, or changes the role of one."""
    if request.method == "POST":
        access.require(Role.ADMIN)
    form = bound(MemberForm, request)
    if form.is_valid() and (who := form.who()):
        role = form.cleaned_data["role"]
        with conflict_as_message(request):
            member = data_sets.set_role(access, role, **who)
            return done(request, f"{member} now has the {role} role.", access, "members")
        return redirect("members", access.data_set.slug)
    users, groups = data_sets.candidates(access)
    return show(
        request,
        "data_sets/members.html",
        form=form,
        roles=Role.choices,
        group_suffix=GROUP_SUFFIX,
        suggestions=[*users, *(name + GROUP_SUFFIX for name in groups)],
        **by_name(request, "members", data_sets.members(access).select_related("user__guest")),
    )


@data_set_page("POST")
def remove(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    member = find(data_sets.members(access), pk)
    with conflict_as_message(request):
        data_sets.remove_member(access, member)
        messages.success(request, f"{member} is no longer a member.")
    if visible_data_sets(access.caller).filter(pk=access.data_set.pk).exists():
        return redirect("members", access.data_set.slug)
    return redirect("data-sets")
