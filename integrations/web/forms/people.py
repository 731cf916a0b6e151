"""The forms about people: signing in, passwords, invitations and roles."""

from typing import Any

from django import forms
from django.contrib.auth import authenticate
from django.contrib.auth.forms import (
    AuthenticationForm,
    BaseUserCreationForm,
    PasswordChangeForm,
    SetPasswordForm,
    SetPasswordMixin,
)
from django.contrib.auth.models import Group, User
from django.http import HttpRequest

from ...models import DataSet, Role
from ...models.people import Standing
from ...services.names import MAX_NAME_LENGTH
from ...services.team import lookup

PASSWORD_HELP = "At least 8 characters, not only digits, and not a common password."
USER_NAME_RULE = "Use only letters, digits and @ . + - _, with no spaces."
# No user name can end like this.
GROUP_SUFFIX = " (group)"


def _suggesting() -> forms.TextInput:
    return forms.TextInput({"list": "suggestions", "autocomplete": "off"})


def _reword(form: forms.BaseForm, field: str, label: str) -> None:
    form.fields[f"{field}1"].help_text = PASSWORD_HELP
    form.fields[f"{field}2"].label = f"{label} again"
    form.fields[f"{field}2"].help_text = ""


class _ChoosesPassword(SetPasswordMixin):  # type: ignore[type-arg]
    def validate_password_for_user(
        self, user: User, password_field_name: str = "password2"
    ) -> None:
        """Django would mark the repetition, though it is the password that is weak."""
        super().validate_password_for_user(user, password_field_name.replace("2", "1"))


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "The user name or the password is wrong."
    }

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["username"].label = "User name"

    def clean_username(self) -> str:
        typed: str = self.cleaned_data["username"]
        user = lookup.named(User.objects.all(), "username", typed)
        return user.username if user else typed


class ResetForm(_ChoosesPassword, SetPasswordForm):  # type: ignore[type-arg]  # Generic only in the stubs.
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        _reword(self, "new_password", "New password")


class PasswordForm(_ChoosesPassword, PasswordChangeForm):
    def __init__(self, asking: HttpRequest, **options: Any) -> None:
        super().__init__(**options)
        self._request = asking
        _reword(self, "new_password", "New password")

    def clean_old_password(self) -> str:
        """Checked as a sign-in is, so that guesses are counted."""
        typed: str = self.cleaned_data["old_password"]
        if not authenticate(self._request, username=self.user.get_username(), password=typed):
            raise forms.ValidationError("That is not your current password.")
        return typed


class PersonForm(_ChoosesPassword, BaseUserCreationForm[User]):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["username"].label = "User name"
        self.fields["username"].help_text = ""
        self.fields["username"].error_messages["invalid"] = USER_NAME_RULE
        _reword(self, "password", "Password")


class NewPersonForm(PersonForm):
    is_superuser = forms.BooleanField(
        required=False,
        label="Administrator of this installation",
        help_text="Is admin of every data set, adds people, and may connect private addresses.",
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["username"].widget.attrs.update(autocomplete="off", autofocus=False)


class StandingForm(forms.Form):
    standing = forms.TypedChoiceField(
        choices=Standing.choices,
        coerce=Standing,
        initial=Standing.REGULAR,
        widget=forms.RadioSelect,
        help_text="A guest has only the roles given to them. A regular person can also create data "
        "sets. An administrator is admin of every data set, manages people, and may connect "
        "private addresses.",
    )


class DataSetInvitationForm(forms.Form):
    name = forms.CharField(
        label="Who is it for?",
        max_length=MAX_NAME_LENGTH,
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="A reminder for the list. They choose their own user name.",
    )
    role = forms.ChoiceField(choices=Role.choices)


class InvitationForm(DataSetInvitationForm, StandingForm):
    data_set = forms.ModelChoiceField(
        DataSet.objects.order_by("name", "pk"), required=False, empty_label="None yet"
    )
    role = forms.ChoiceField(choices=[("", "None yet"), *Role.choices], required=False)

    field_order = ["name", "standing", "data_set", "role"]


class GroupPersonForm(forms.Form):
    user = forms.CharField(label="User name", max_length=150, widget=_suggesting())


class MemberForm(forms.Form):
    name = forms.CharField(label="Person or group", max_length=160, widget=_suggesting())
    role = forms.ChoiceField(choices=Role.choices)

    def who(self) -> dict[str, str] | None:
        """A bare name means a person if there is one, and else a group."""
        name = self.cleaned_data["name"]
        if lookup.named(User.objects.all(), "username", name):
            return {"user": name}
        for group in (lookup.folded(name).removesuffix(GROUP_SUFFIX), name):
            if lookup.named(Group.objects.all(), "name", group):
                return {"group": group}
        self.add_error("name", "There is no person or group of that name.")
        return None
