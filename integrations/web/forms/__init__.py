"""What every form shares. Services hold the rules, so forms only carry text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.http import HttpRequest

from ...services.names import MAX_NAME_LENGTH
from ...services.plain import fingerprint
from ...services.refusals import Conflict, Invalid


def bound[Form: forms.BaseForm](form: type[Form], request: HttpRequest, **options: Any) -> Form:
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


def name_input() -> forms.TextInput:
    return forms.TextInput({"maxlength": MAX_NAME_LENGTH, "autocomplete": "off"})


class NameForm(forms.Form):
    name = forms.CharField(widget=name_input())


def input_key(tool: str) -> str:
    """Stands for a tool in an input's name, because a browser alters some characters in those."""
    return fingerprint(tool)[:16]
