from django import forms

from ...models import Notice
from . import NameForm


class ChannelForm(NameForm):
    url = forms.CharField(
        label="URL",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="An Apprise URL, as in the examples. It is a secret, and is never shown again.",
    )
    kinds = forms.MultipleChoiceField(
        label="Send a message when",
        choices=Notice.Kind.choices,
        initial=Notice.Kind.values,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )


class EditChannelForm(ChannelForm):
    url = forms.CharField(
        label="URL",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="A URL is saved. Leave this blank to keep it.",
    )
