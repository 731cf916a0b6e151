from django import forms

from . import NameForm
from .keys import KeyTermsForm


class NewAgentForm(KeyTermsForm, NameForm):
    access = forms.ChoiceField(
        choices={"all": "All connections", "none": "Nothing yet"},
        initial="all",
        widget=forms.RadioSelect,
        help_text="All covers future connections too: reads are allowed, and writes ask a person "
        "first. You can give narrower grants afterwards.",
    )

    field_order = ["name", "access"]


class AgentForm(NameForm):
    searches_tools = forms.BooleanField(
        required=False,
        label="Find tools by searching",
        help_text="For an agent with many tools. Over MCP and LangChain it is shown three: search, "
        "describe and call. Each real tool keeps its policy.",
    )
