"""A connection's settings as they are stored, and the part of them that the host fills in."""

from functools import partial
from typing import Any

from pydantic import BaseModel, ValidationError

from ...models import Connection
from ...registry import Entry
from ...sdk.addresses import Origin
from ...sdk.base import settings_model
from ...sdk.scrubbing import Scrubber
from ...sdk.settings import addresses_in, plain_values, secrets_in
from ..plain import storable
from ..refusals import Invalid
from ..storage import vault
from ..validation import MAX_ERRORS, messages_by_field
from .merging import Fields, Values
from .references import References

# Sealed with the settings, so that nobody can point one elsewhere through the database.
_REFERENCES = "$references"


def seal(connection: Connection, values: Values, references: References | None = None) -> str:
    """Of a referenced secret, only the reference is kept."""
    if references and references.by_path:
        values = references.taken_from(_fields(connection), values)
        values[_REFERENCES] = dict(references.by_path)
    return vault.encrypt(values, connection, "settings")


def unseal(connection: Connection) -> dict[str, Any]:
    """The settings, without those that are references."""
    values = dict(vault.decrypt(connection, "settings"))
    values.pop(_REFERENCES, None)
    return values


def without_references(connection: Connection) -> dict[str, Any]:
    """Valid or not. Empty if they cannot be decrypted."""
    try:
        return unseal(connection)
    except vault.Unreadable:
        return {}


def references_of(connection: Connection) -> dict[str, str]:
    try:
        return dict(vault.decrypt(connection, "settings").get(_REFERENCES, {}))
    except vault.Unreadable:
        return {}


def values_of(connection: Connection, known: References | None = None) -> dict[str, Any]:
    """Valid or not, with the values of their references. Those not `known` are read now."""
    references = References.read(references_of(connection), known)
    return references.put_into(_fields(connection), without_references(connection))


def _fields(connection: Connection) -> Fields:
    return connection.entry.fields if connection.entry else ()


def validate(entry: Entry, values: Values) -> BaseModel:
    # Refused here too, because a model may allow extra keys, or a field's name beside its alias.
    known = {field.name for field in entry.fields}
    unknown = [f"config.{name[:100]}" for name in values if name not in known][:MAX_ERRORS]
    errors = {storable(path): ["There is no such field."] for path in unknown}
    try:
        model: BaseModel = _validated(entry, {name: values[name] for name in known & values.keys()})
    except Exception as error:
        scrubber = Scrubber(secrets_in(entry.fields, values))
        if isinstance(error, ValidationError):
            found = messages_by_field(error, scrubber, "config")
            if errors:
                found.pop("config", None)  # A rule across fields may only miss the misspelt one.
            raise Invalid.fields(errors | found) from None
        message = f"The integration could not check these settings ({type(error).__name__})."
        raise Invalid.field("config", message) from None
    if errors:
        raise Invalid.fields(errors)
    return model


def _validated(entry: Entry, values: Values) -> Any:
    """What is stored is validated at every use, so it must come out the same each time."""
    # Never strict: values come from JSON and from forms.
    check = partial(settings_model(entry.cls).model_validate, strict=False)
    model: Any = check(values)
    # Twice, because a field that fails the second time hides those that merely change.
    for _ in range(2):
        if (once := plain_values(model)) == values:
            break
        try:
            again = plain_values(check(once))
            unstable = {n for n in once if again[n] != once[n] and n not in model._as_given}
        except ValidationError as error:
            unstable = {str(item["loc"][0]) for item in error.errors() if item["loc"]}
        if not unstable:
            break
        model._as_given |= {name: values[name] for name in unstable if name in values}
    return model


def origins_in(entry: Entry, values: Values) -> dict[str, set[Origin]]:
    found = addresses_in(entry.visible_fields, values)
    return {path: set(map(Origin.of, addresses)) for path, addresses in found.items()}


def share_tokens(entry: Entry, one: Values, other: Values) -> bool:
    """Whether tokens that were issued for one set of settings are right for the other."""
    names = (entry.oauth.OAUTH_FIELD, "client_id") if entry.oauth else ()
    is_same_client = all(one.get(name) == other.get(name) for name in names)
    return is_same_client and origins_in(entry, one) == origins_in(entry, other)


def tokens_in(entry: Entry, values: Values) -> dict[str, Any]:
    """What tells one set of tokens from the next. A hidden note beside them does not."""
    managed = entry.cls.host_settings()
    names = [f.name for f in entry.fields if f.hidden and (f.secret or f.name in managed)]
    return {name: values[name] for name in names if values.get(name)}


def has_tokens(entry: Entry, values: Values) -> bool:
    return any(secret and values.get(name) for name, secret in entry.cls.host_settings().items())


def with_tokens_of(entry: Entry, values: Values, source: Values) -> dict[str, Any]:
    hidden = {field.name for field in entry.fields if field.hidden}
    typed = {name: value for name, value in values.items() if name not in hidden}
    return typed | {name: value for name, value in source.items() if name in hidden}
