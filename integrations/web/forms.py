"""The forms whose fields are fixed. Services hold the rules, so these only carry text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django import forms
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, UserCreationForm
from django.contrib.auth.models import User
from django.http import HttpRequest

from ..models import Role
from ..services.names import MAX_NAME_LENGTH
from ..services.plain import fingerprint
from ..services.refusals import Conflict, Invalid

Form = TypeVar("Form", bound=forms.BaseForm)

PASSWORD_HELP = "At least 8 characters, not only digits, and not a common password."


def bound(form: type[Form], request: HttpRequest, **options: Any) -> Form:
    """Holds what was posted. If nothing was, `is_valid()` is false and no error shows."""
    return form(data=request.POST if request.method == "POST" else None, **options)


@contextmanager
def refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """Show on the form what a service refuses, and carry on after the block."""
    try:
        yield
    except (Invalid, Conflict) as refusal:
        for name, messages in (refusal.errors or {"": [refusal.detail]}).items():
            form.add_error(name if name in form.fields else None, " ".join(messages))


def _name_input() -> forms.TextInput:
    return forms.TextInput({"maxlength": MAX_NAME_LENGTH, "autocomplete": "off"})


class NameForm(forms.Form):
    name = forms.CharField(widget=_name_input())


class NewAgentForm(NameForm):
    access = forms.ChoiceField(
        choices={"all": "All connections", "none": "Nothing yet"},
        initial="all",
        widget=forms.RadioSelect,
        help_text="All covers future connections too: reads are allowed, and writes ask a person "
        "first. You can give narrower grants afterwards.",
    )


class AgentForm(NameForm):
    searches_tools = forms.BooleanField(
        required=False,
        label="Find tools by searching",
        help_text="For an agent with many tools. Over MCP and LangChain it is shown three: search, "
        "describe and call. Each real tool keeps its policy.",
    )


class RetentionForm(forms.Form):
    audit_days = forms.IntegerField(
        label="Days to keep the audit log",
        widget=forms.NumberInput({"class": "short"}),
        help_text="Older calls are deleted, and can no longer be undone.",
    )


class MemberForm(forms.Form):
    kind = forms.ChoiceField(choices={"user": "Person", "group": "Group"}, label="Kind")
    name = forms.CharField(label="User or group name", widget=_name_input())
    role = forms.ChoiceField(choices=Role.choices)


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "The user name or the password is wrong."
    }

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["username"].label = "User name"


class PasswordForm(PasswordChangeForm):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["new_password1"].help_text = PASSWORD_HELP
        self.fields["new_password2"].label = "New password again"
        self.fields["new_password2"].help_text = ""


class PersonForm(UserCreationForm[User]):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["username"].label = "User name"
        self.fields["username"].help_text = ""
        self.fields["password1"].help_text = PASSWORD_HELP
        self.fields["password2"].label = "Password again"
        self.fields["password2"].help_text = ""


class NewPersonForm(PersonForm):
    is_superuser = forms.BooleanField(
        required=False,
        label="Administrator of this installation",
        help_text="Is admin of every data set, adds people, and may connect private addresses.",
    )

    class Meta:
        model = User
        fields = ("username", "is_superuser")

    field_order = ["username", "password1", "password2"]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["username"].widget.attrs.update(autocomplete="off", autofocus=False)


class ConnectionForm(forms.Form):
    """What a connection has besides its integration's settings."""

    name = forms.CharField(
        required=False,
        label="Connection name",
        widget=_name_input(),
        help_text="If blank, the integration chooses one.",
    )
    ca_certificate = forms.CharField(
        required=False,
        label="CA certificate",
        widget=forms.Textarea({"rows": 4, "spellcheck": "false", "class": "code"}),
        help_text="For a server whose certificate is self-signed or from a private authority. "
        "Paste it in PEM form.",
    )


def input_key(tool: str) -> str:
    """Stands for a tool in an input's name, because a browser alters some characters in those."""
    return fingerprint(tool)[:16]
