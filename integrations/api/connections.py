"""Connections: their settings, tests and syncs."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Connection
from ..services.connecting import connections, drafts, oauth, previews, verification
from ..services.sync import runs
from .base import DataSetView, Input
from .runs import RunSerializer, SkippedItemSerializer


class VerdictSerializer(serializers.Serializer[Any]):
    ok = serializers.BooleanField()
    detail = serializers.CharField()
    kind = serializers.CharField(allow_null=True)


class SampleSerializer(serializers.Serializer[Any]):
    external_id = serializers.CharField()
    title = serializers.CharField()
    text = serializers.CharField(help_text=f"The first {previews.TEXT_LENGTH} characters.")
    url = serializers.CharField()
    updated_at = serializers.DateTimeField(allow_null=True)


class PreviewSerializer(VerdictSerializer):
    records = SampleSerializer(many=True)
    skipped = SkippedItemSerializer(many=True)


class ConnectionSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="connection.pk")
    name = serializers.CharField(source="connection.name")
    slug = serializers.CharField(source="connection.slug")
    integration = serializers.CharField(source="connection.integration")
    integration_type = serializers.CharField(source="connection.entry.type_id", allow_null=True)
    status = serializers.ChoiceField(Connection.Status.choices)
    problem = serializers.CharField(help_text="Why it cannot be used, if so.")
    config = serializers.DictField(help_text="The settings, without secrets.")
    saved_secrets = serializers.ListField(child=serializers.CharField())
    references = serializers.DictField(
        child=serializers.CharField(), help_text="The secrets that are read from elsewhere."
    )
    max_calls = serializers.IntegerField(source="connection.max_calls")
    ca_certificate = serializers.CharField(source="connection.ca_certificate")
    schedule = serializers.CharField(source="connection.schedule")
    time_zone = serializers.CharField(source="connection.time_zone")
    full_every_hours = serializers.IntegerField(source="connection.full_every_hours")
    next_run_at = serializers.DateTimeField(source="connection.next_run_at", allow_null=True)
    last_run = RunSerializer(allow_null=True)
    created_at = serializers.DateTimeField(source="connection.created_at")


class SettingsInput(Input):
    config = serializers.DictField(
        required=False, help_text="Absent keeps a value, null clears it, blank keeps a secret."
    )
    references = serializers.DictField(
        child=serializers.CharField(allow_null=True, allow_blank=True),
        required=False,
        help_text='Such as {"api_token": "file:wiki"}, in place of values. Only a superuser can '
        "set one. Absent keeps it, and null or a value in `config` removes it.",
    )
    ca_certificate = serializers.CharField(required=False, allow_blank=True)


class DraftInput(SettingsInput):
    integration = serializers.CharField()
    config = serializers.DictField(default=dict)


class ScheduleInput(Input):
    schedule = serializers.CharField(
        required=False, allow_blank=True, help_text='Such as "15m" or "0 6 * * 1-5". Blank: none.'
    )
    time_zone = serializers.CharField(required=False)
    full_every_hours = serializers.IntegerField(required=False)


class ConnectionInput(ScheduleInput):
    name = serializers.CharField(required=False, allow_blank=True)
    max_calls = serializers.IntegerField(
        required=False,
        help_text=f"How many calls each process may have under way, 1 to {connections.MAX_CALLS}.",
    )


class NewConnectionInput(DraftInput, ConnectionInput):
    pass


class ConnectionChangeInput(SettingsInput, ConnectionInput):
    status = serializers.ChoiceField(Connection.Status.choices, required=False)

    def to_internal_value(self, data: Any) -> Any:
        # What GET returned can be sent back as it is.
        read_only = ConnectionSerializer().fields.keys() - self.fields.keys()
        return super().to_internal_value({k: v for k, v in data.items() if k not in read_only})


class SyncInput(Input):
    full = serializers.BooleanField(default=False)
    dry_run = serializers.BooleanField(default=False)


class ConnectionFilter(serializers.Serializer[Any]):
    q = serializers.CharField(source="query", required=False, help_text="Words in the name.")
    integration = serializers.CharField(required=False)


class Connections(DataSetView):
    queryset = Connection.objects.none()
    serializer_class = ConnectionSerializer

    def rows(self) -> QuerySet[Connection]:
        return connections.listed(self.access)

    def show(self, row: Any, status: int = 200) -> Response:
        return super().show(connections.describe([row])[0], status)

    @extend_schema(parameters=[ConnectionFilter])
    def list(self, request: Request, **_: Any) -> Response:
        """List the connections."""
        rows = connections.listed(self.access, **self.query(ConnectionFilter))
        return self.page(rows, connections.describe)

    @extend_schema(request=NewConnectionInput)
    def create(self, request: Request, **_: Any) -> Response:
        """Add a connection, without testing it. A source queues its first run."""
        given = self.body(NewConnectionInput)
        return self.show(connections.create(self.access, **given), 201)

    def retrieve(self, request: Request, **_: Any) -> Response:
        """Read a connection."""
        return self.show(self.get_object())

    @extend_schema(request=ConnectionChangeInput)
    def partial_update(self, request: Request, **_: Any) -> Response:
        """Change settings or name, or set `status` to paused or active."""
        connection, given = self.get_object(), self.body(ConnectionChangeInput)
        paused = {"paused": True, "active": False}.get(given.pop("status", ""))
        return self.show(connections.update(self.access, connection, paused=paused, **given))

    def destroy(self, request: Request, **_: Any) -> Response:
        """Delete a connection with its records and runs."""
        connections.delete(self.access, self.get_object())
        return Response(status=204)

    @extend_schema(request=DraftInput, responses=VerdictSerializer, operation_id="verify_settings")
    @action(["POST"], detail=False, url_path="verify")
    def verify_settings(self, request: Request, **_: Any) -> Response:
        """Test settings without saving them."""
        draft = drafts.for_new(self.access, **self.body(DraftInput))
        return Response(VerdictSerializer(verification.verify_draft(draft)).data)

    @extend_schema(request=SettingsInput, responses=VerdictSerializer)
    @action(["POST"], detail=True)
    def verify(self, request: Request, **_: Any) -> Response:
        """Test the saved settings or, given a change, what they would become."""
        connection = self.get_object()
        if change := self.body(SettingsInput):
            draft = drafts.for_edit(self.access, connection, change.pop("config", {}), **change)
            return Response(VerdictSerializer(verification.verify_draft(draft)).data)
        return Response(VerdictSerializer(verification.verify(self.access, connection)).data)

    @extend_schema(request=DraftInput, responses=PreviewSerializer, operation_id="preview_settings")
    @action(["POST"], detail=False, url_path="preview")
    def preview_settings(self, request: Request, **_: Any) -> Response:
        """Read the first records that a source would sync, without saving anything."""
        draft = drafts.for_new(self.access, **self.body(DraftInput))
        return Response(PreviewSerializer(previews.of_draft(self.access, draft)).data)

    @extend_schema(request=SettingsInput, responses=PreviewSerializer)
    @action(["POST"], detail=True)
    def preview(self, request: Request, **_: Any) -> Response:
        """The same for a saved source, with any change to its settings."""
        connection, change = self.get_object(), self.body(SettingsInput)
        draft = drafts.for_edit(self.access, connection, change.pop("config", {}), **change)
        return Response(PreviewSerializer(previews.of_draft(self.access, draft)).data)

    @extend_schema(request=SyncInput, responses={202: RunSerializer})
    @action(["POST"], detail=True)
    def sync(self, request: Request, **_: Any) -> Response:
        """Queue a run, or get the one that is already active."""
        run = runs.request(self.access, self.get_object(), **self.body(SyncInput))
        return Response(RunSerializer(run).data, 202)

    @extend_schema(
        request=None, responses=inline_serializer("Start", {"url": serializers.URLField()})
    )
    @action(["POST"], detail=True, url_path="oauth/start")
    def start_oauth(self, request: Request, **_: Any) -> Response:
        """Begin an OAuth sign-in. Visit `url` within 15 minutes, signed in as this key's user."""
        return Response({"url": oauth.start(self.access, self.get_object())})

    @extend_schema(
        request=None, responses=inline_serializer("Disconnect", {"detail": serializers.CharField()})
    )
    @action(["POST"], detail=True, url_path="oauth/disconnect")
    def disconnect(self, request: Request, **_: Any) -> Response:
        """Delete the tokens, and revoke them where the provider can. Records and grants stay."""
        return Response({"detail": oauth.disconnect(self.access, self.get_object())})
