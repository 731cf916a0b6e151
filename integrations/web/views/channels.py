from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters

from ...models import Notice
from ...services.access import Access, find
from ...services.operations import channels
from ..forms import bound, refusals_on
from ..forms.channels import ChannelForm, EditChannelForm
from ..pages import data_set_page, done, is_htmx, show


@sensitive_post_parameters("url")
@data_set_page("GET", "POST")
def index(request: HttpRequest, access: Access) -> HttpResponse:
    """Posting adds a channel."""
    listing, form = channels.listed(access), bound(ChannelForm, request)
    if form.is_valid():
        with refusals_on(form):
            channel = channels.create(access, **form.cleaned_data)
            return done(request, f"{channel} is added. Send a test to try it.", access, "channels")
    return show(
        request, "channels/index.html", channels=listing, form=form, kinds=Notice.Kind.choices
    )


@sensitive_post_parameters("url")
@data_set_page("GET", "POST")
def edit(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    channel = find(channels.listed(access), pk)
    form = bound(EditChannelForm, request, initial={"name": channel.name, "kinds": channel.kinds})
    if form.is_valid():
        with refusals_on(form):
            channels.update(access, channel, **form.cleaned_data)
            return done(request, "The channel is saved.", access, "channels")
    return show(request, "channels/edit.html", channel=channel, form=form)


@data_set_page("POST")
def test(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    channels.send_test(access, find(channels.listed(access), pk))
    if is_htmx(request):
        return show(
            request, "channels/last_message.html", channel=find(channels.listed(access), pk)
        )
    return redirect("channels", access.data_set.slug)


@data_set_page("POST")
def delete(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    channel = find(channels.listed(access), pk)
    channels.delete(access, channel)
    return done(request, f"{channel} is deleted.", access, "channels")
