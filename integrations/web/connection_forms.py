"""The fixed fields of the form that adds or edits a connection."""

from django import forms

from ..models import Connection
from ..services.connecting.connections import MAX_CALLS
from ..services.names import MAX_NAME_LENGTH


class ConnectionForm(forms.Form):
    """What a connection has besides its integration's settings."""

    name = forms.CharField(
        required=False,
        label="Connection name",
        widget=forms.TextInput({"maxlength": MAX_NAME_LENGTH, "autocomplete": "off"}),
        help_text="If blank, the integration chooses one.",
    )
    ca_certificate = forms.CharField(
        required=False,
        label="CA certificate",
        widget=forms.Textarea({"rows": 4, "spellcheck": "false", "class": "code"}),
        help_text="For a server whose certificate is self-signed or from a private authority. "
        "Paste it in PEM form.",
    )
    max_calls = forms.IntegerField(
        required=False,
        initial=Connection._meta.get_field("max_calls").default,
        label="Calls at once",
        # Not type="number": a browser sends one that it cannot read as blank.
        widget=forms.TextInput({"class": "short", "inputmode": "numeric", "autocomplete": "off"}),
        help_text="How many calls each process may have under way on this connection, "
        f"from 1 to {MAX_CALLS}.",
    )
