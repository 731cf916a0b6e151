from django import forms


class RetentionForm(forms.Form):
    audit_days = forms.IntegerField(
        label="Days to keep the audit log",
        widget=forms.NumberInput({"class": "short"}),
        help_text="Older calls are deleted, and can no longer be undone.",
    )
