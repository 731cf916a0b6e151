"""Who may choose a reference, and where its value may go."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from ...models import Connection
from ...sdk import IntegrationError
from ...sdk.addresses import Origin
from ...sdk.fields import FieldSpec, leaves
from ...sdk.scrubbing import Scrubber
from ..access import Access
from ..plain import storable
from ..refusals import Forbidden, Invalid
from . import configured, secret_stores, stored
from .configured import Configured
from .merging import Fields, Values, secret_paths, sets_or_clears
from .references import place_of

# By the dotted paths of their settings. Absent keeps a reference, and null or blank removes it.
Submitted = Mapping[str, str | None]

MAX_REFERENCES = 20


def merge(
    access: Access, fields: Fields, saved: Mapping[str, str], submitted: Submitted, config: Values
) -> dict[str, str]:
    """The references after a change. Setting or clearing a secret in `config` removes its own."""
    merged = {
        dotted: reference
        for dotted, reference in saved.items()
        if (place := place_of(fields, dotted)) and not sets_or_clears(config, place.path)
    }
    typed = {path for path, _ in secret_paths(fields, config)}
    for dotted, reference in submitted.items():
        name = storable(f"references.{dotted[:100]}")
        if (place := place_of(fields, dotted)) is None or storable(dotted) != dotted:
            raise Invalid.field(name, "There is no such secret. Name it as saved_secrets would.")
        dotted = ".".join(place.path)
        if not (reference and reference.strip()):
            merged.pop(dotted, None)
        elif reference != saved.get(dotted):
            if not access.caller.is_superuser:
                raise Forbidden("Only a superuser can set a reference.")
            if place.path in typed:
                raise Invalid.field(name, "Give a value or a reference, not both.")
            try:
                merged[dotted] = secret_stores.clean(reference)
            except secret_stores.Unusable as error:
                raise Invalid.field(name, str(error)) from None
    if len(merged) > MAX_REFERENCES:
        raise Invalid.field("references", f"The limit is {MAX_REFERENCES} for each connection.")
    return merged


def require_same_destination(connection: Connection, draft: Configured) -> None:
    """For all but superusers: a value that they never knew must not be sent anywhere new."""
    try:
        before = configured.outline(connection, draft.references)
    except IntegrationError:
        before = None
    paths = draft.references.by_path
    if before is None or _destination(before, paths) != _destination(draft, paths):
        message = (
            "This change would send the reference's value somewhere new, or trust another CA "
            "with it. Ask a superuser, or enter a value in its place."
        )
        raise Invalid.fields({f"references.{path}": [message] for path in paths})


def _destination(settings: Configured, referenced: Collection[str]) -> list[Any]:
    entry, values = settings.entry, settings.values
    found = list(leaves(entry.visible_fields, values))
    # A choice that a secret depends on says how it is sent, with the other fields that do.
    choices = {f.shown_when[0] for path, f, _ in found if f.shown_when and path in referenced}
    return [
        {Origin.of(address) for address in settings.addresses},
        stored.origins_in(entry, values),
        settings.connection_strings,
        settings.ca_certificate,
        # The token endpoint may be built or discovered from the whole of this.
        values.get(entry.oauth.OAUTH_FIELD) if entry.oauth else None,
        {path: server for path, field, value in found if (server := _server_in(field, value))},
        {
            path: value
            for path, field, value in found
            if not field.secret and (field.shown_when or [field.name])[0] in choices
        },
    ]


def _server_in(field: FieldSpec, value: Any) -> Any:
    """A port or a Host header, which leads to another server at the same address."""
    if field.kind == "map":
        return [item for key, item in (value or {}).items() if key.lower() == "host"]
    is_port = field.name.lower().split("_")[-1] == "port"
    return value if is_port or str(value).lower() == "host" else None


def require_nothing_left(draft: Configured, given: Values) -> None:
    """A validator may move or copy a value to where it would be stored. `given` has none."""
    references, fields = draft.references, draft.entry.fields
    in_place = {".".join(path) for path, _ in secret_paths(fields, draft.values)}
    for path, reference in references.by_path.items():
        finds = Scrubber([references.readings[reference].text]).finds
        is_copied = finds(json.dumps(draft.stored_values)) and not finds(json.dumps(given))
        if is_copied or path not in in_place:
            message = "The integration moves or copies this value, so it cannot be a reference."
            raise Invalid.field(f"references.{path}", message)
