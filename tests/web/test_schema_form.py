"""The generator alone, with no connection."""

from contextlib import suppress
from urllib.parse import urlencode

from django.http import QueryDict
from django.template.loader import render_to_string
from hypothesis import given
from hypothesis import settings as budget
from hypothesis import strategies as st

from integrations.sdk.fields import fields_of
from integrations.sdk.settings import plain_values, settings_fields
from integrations.services.connecting.merging import merge, secret_paths, without_secrets
from integrations.services.refusals import Invalid
from integrations.web.forms.schema import SchemaForm
from tests.web.every_kind import EveryKindSettings
from tests.web.markup import untouched

FIELDS = settings_fields(EveryKindSettings)


def html_of(form):
    return render_to_string("forms/inputs.html", {"inputs": form.inputs})


def posted(values):
    return QueryDict(urlencode(values, doseq=True))


texts = st.text(st.sampled_from("ab <>&\"'.:\n\ré灯"), max_size=8)
keys = st.text(st.sampled_from('ab.<"é'), min_size=1, max_size=4)
secrets = texts.map("canary".__add__)
numbers = st.floats(allow_nan=False, allow_infinity=False)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | numbers | texts,
    lambda inner: st.lists(inner) | st.dictionaries(keys, inner),
    max_leaves=5,
)
valid_settings = st.fixed_dictionaries(
    {"base_url": st.just("http://127.0.0.1/"), "api_token": secrets},
    optional={
        "private_key": secrets,
        "spare_tokens": st.lists(secrets),
        "prefix": texts,
        "nickname": texts,
        "notes": texts,
        "port": st.integers(max_value=65535),
        "ratio": numbers,
        "is_reachable": st.booleans(),
        "compress": st.booleans(),
        "level": st.sampled_from([1, 2, 3]),
        "tags": st.lists(texts.filter(str.strip)),
        "sizes": st.lists(st.integers()),
        "days": st.lists(st.sampled_from(["mon", "tue", "wed"])),
        "labels": st.dictionaries(keys, texts),
        "weights": st.dictionaries(keys, numbers),
        "switches": st.dictionaries(keys, st.booleans()),
        "ranks": st.dictionaries(keys, st.sampled_from([1, 2])),
        "headers": st.dictionaries(keys, secrets),
        "proxy": st.fixed_dictionaries({"user": keys}, optional={"password": secrets}),
        "extra": any_json,
        "refresh_token": secrets,
    },
)


@budget(max_examples=60)
@given(valid_settings)
def test_an_untouched_form_shows_no_secret_and_changes_nothing(values):
    saved = plain_values(EveryKindSettings(**values))
    paths = [".".join(path) for path, _ in secret_paths(FIELDS, saved)]
    form = SchemaForm(FIELDS, without_secrets(FIELDS, saved), paths, prefix="config")
    html = html_of(form)
    assert "canary" not in html
    change = form.read(posted(untouched(html)))
    assert plain_values(EveryKindSettings(**merge(FIELDS, saved, change))) == saved


NAMES = [
    part + input.name
    for input in SchemaForm(FIELDS, prefix="config").all_inputs
    for part in ("", "key:", "use:", "clear:")
]


@given(st.dictionaries(st.sampled_from(NAMES), st.lists(st.text(), max_size=3), max_size=20))
def test_whatever_is_posted_is_refused_or_read_as_the_visible_fields(values):
    with suppress(Invalid):
        change = SchemaForm(FIELDS, prefix="config").read(posted(values))
        assert set(change) == {field.name for field in FIELDS if not field.hidden}


def test_a_secret_is_not_shown_even_if_the_caller_passes_it():
    values = {"api_token": "canary", "headers": {"X": "canary"}, "proxy": {"password": "canary"}}
    assert "canary" not in html_of(SchemaForm(FIELDS, values, prefix="config"))


def test_a_tools_schema_gives_only_the_arguments_that_were_filled_in():
    fields = fields_of(
        {
            "required": ["what to find"],
            "properties": {
                "what to find": {"type": "string"},
                "exact": {"type": "boolean"},
                "order": {"enum": ["new", "old"]},
                "ids": {"type": "array", "items": {"type": "integer"}},
                "range": {"properties": {"start": {"type": "integer"}}, "required": ["start"]},
            },
        }
    )
    form = SchemaForm(fields, prefix="arguments")
    values = untouched(html_of(form)) | {"arguments.what to find": "tides"}
    assert merge(fields, {}, form.read(posted(values))) == {"what to find": "tides"}


def test_errors_of_no_visible_field_are_handed_back():
    errors = {"config": ["Whole."], "config.refresh_token": ["Hidden."], "config.port": ["Own."]}
    unplaced = SchemaForm(FIELDS, prefix="config").place(errors)
    assert unplaced == ["Whole.", "refresh_token: Hidden."]
