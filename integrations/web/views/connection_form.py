"""Adding and editing a connection."""

from dataclasses import dataclass, field
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict

from ...models import Connection, Role
from ...registry import Entry, registry
from ...services.access import Access, find
from ...services.connecting import connections, drafts, oauth, previews, verification
from ...services.connecting.previews import Preview
from ...services.connecting.verification import Verdict
from ...services.refusals import Conflict, Invalid, NotFound, Refusal
from ..connection_forms import ConnectionForm
from ..pages import data_set_page, go_to, is_htmx, show
from ..schema_form import SchemaForm
from ..schema_form.values import unix_lines
from .oauth import after_connecting, send_to_provider


@data_set_page("GET", "POST")
def add(request: HttpRequest, access: Access, integration: str) -> HttpResponse:
    access.require(Role.ADMIN)
    entry = registry().integrations.get(integration)
    if entry is None:
        raise NotFound("There is no such integration.")
    settings = SchemaForm(
        entry.fields, prefix="config", takes_references=access.caller.is_superuser
    )
    return _respond(request, Editor(access, entry, settings, ConnectionForm()))


@data_set_page("GET", "POST")
def edit(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    access.require(Role.ADMIN)
    connection = find(connections.listed(access), pk)
    [shown] = connections.describe([connection])
    if (entry := connection.entry) is None:
        raise Conflict(shown.problem)
    settings = SchemaForm(
        entry.fields,
        shown.config,
        shown.saved_secrets,
        prefix="config",
        references=shown.references,
        takes_references=access.caller.is_superuser,
    )
    own = ConnectionForm(
        initial={name: getattr(connection, name) for name in ConnectionForm.base_fields}
    )
    return _respond(request, Editor(access, entry, settings, own, connection, shown.problem))


@dataclass
class Editor:
    """The form, and what came of submitting it."""

    access: Access
    entry: Entry
    settings: SchemaForm
    own: ConnectionForm
    connection: Connection | None = None
    problem: str = ""

    verdict: Verdict | None = None
    preview: Preview | None = None
    was_refused: bool = False
    own_errors: dict[str, list[str]] = field(default_factory=dict)
    other_errors: list[str] = field(default_factory=list)

    @property
    def callback_url(self) -> str:
        return oauth.callback_url()

    def submit(self, posted: QueryDict) -> Connection | None:
        """Test the settings. Returns the connection if they were saved too."""
        config, name = self.settings.read(posted), posted.get("name", "")
        ca, intent = unix_lines(posted.get("ca_certificate", "")), posted.get("intent")
        references, max_calls = self.settings.read_references(posted), self._max_calls(posted)
        if self.connection:
            draft = drafts.for_edit(self.access, self.connection, config, ca, references)
        else:
            draft = drafts.for_new(self.access, self.entry.id, config, ca, references)
        if intent == "preview":
            self.preview = previews.of_draft(self.access, draft)
            return None
        # Until a person has signed in, there is nothing to test.
        connects = intent != "test" and (draft.awaits_connect or intent == "connect")
        if not (connects and draft.needs_browser):
            # Also when saving anyway, because the inputs may have changed since the last test.
            self.verdict = verification.verify_draft(draft)
            if intent == "test" or not (self.verdict.ok or intent == "save_anyway"):
                return None
        given: dict[str, Any] = {"config": config, "name": name, "ca_certificate": ca}
        given |= {"references": references, "max_calls": max_calls}
        if self.connection:
            saved = connections.update(self.access, self.connection, **given)
        else:
            saved = connections.create(
                self.access, self.entry.id, to_connect=self.verdict is None, **given
            )
        if self.verdict:
            verification.remember(saved, self.verdict)
        return saved

    def _max_calls(self, posted: QueryDict) -> int | None:
        try:
            number: int | None = self.own.fields["max_calls"].clean(posted.get("max_calls"))
        except ValidationError as error:
            raise Invalid.fields({"max_calls": error.messages}) from None
        return number

    def note(self, refusal: Refusal) -> None:
        errors = dict(refusal.errors)
        self.was_refused = True
        self.own_errors = {name: errors.pop(name, []) for name in self.own.fields}
        self.other_errors = self.settings.place(errors) if refusal.errors else [refusal.detail]


def _respond(request: HttpRequest, editor: Editor) -> HttpResponse:
    if request.method != "POST":
        return show(request, "connections/form.html", editor=editor)
    try:
        if saved := editor.submit(request.POST):
            if editor.verdict is None:
                return send_to_provider(request, editor.access, saved)
            messages.success(request, f"{saved} is saved.")
            return go_to(request, after_connecting(saved))
    except (Invalid, Conflict) as refusal:
        editor.note(refusal)
    template = "connections/form_reply.html" if is_htmx(request) else "connections/form.html"
    return show(request, template, editor=editor)
