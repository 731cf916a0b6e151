from django import forms

from . import name_input


class KeyTermsForm(forms.Form):
    expires_at = forms.CharField(
        required=False,
        label="Key expires",
        widget=forms.TextInput({"placeholder": "Never", "autocomplete": "off"}),
        help_text="A length of time, such as 90 days, or a date, which lasts to its end in UTC.",
    )
    requests_per_minute = forms.IntegerField(
        required=False,
        label="Requests a minute",
        widget=forms.NumberInput({"placeholder": "No limit", "class": "short", "min": 1}),
    )


class KeyForm(KeyTermsForm):
    name = forms.CharField(
        required=False,
        widget=name_input(),
        help_text="Optional. Say where the key is used.",
    )

    field_order = ["name"]


class RotationForm(forms.Form):
    grace = forms.CharField(
        required=False,
        label="Keep the old key working for",
        initial="1 day",
        widget=forms.TextInput({"placeholder": "No time", "class": "short", "autocomplete": "off"}),
        help_text="Such as 15 minutes or 7 days. If the key has leaked, leave this empty.",
    )
