import pytest

from integrations.sdk.masking import masked

PASSWORD = {"type": "string", "format": "password"}


@pytest.mark.parametrize(
    "declared",
    [
        {"$ref": "#/$defs/circle"},
        {"$ref": "#/$defs/circle/anyOf/1"},
        {"$ref": "#/$defs/a~1b%20c"},
        {"allOf": [True, {"$ref": "#/nowhere/at/all"}, {"oneOf": [PASSWORD]}]},
    ],
)
def test_a_providers_schema_may_name_a_password_in_any_way(declared):
    definitions = {"circle": {"anyOf": [{"$ref": "#/$defs/circle"}, PASSWORD]}, "a/b c": PASSWORD}
    schema = {"properties": {"pin": declared, "inner": {"$ref": "#"}}, "$defs": definitions}
    arguments = {"pin": "1234", "note": "kept", "inner": {"pin": "2345", "inner": {"pin": None}}}

    assert masked(arguments, schema) == {
        "pin": "[redacted]",
        "note": "kept",
        "inner": {"pin": "[redacted]", "inner": {"pin": None}},
    }
