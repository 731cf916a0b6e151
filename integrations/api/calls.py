"""The audit log, and a person's decisions on calls."""

from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Call
from ..services.calling import approvals, audit_export, calls, outcomes
from .base import DataSetView, Input, id_field
from .tools import CallErrorSerializer


class CallSerializer(serializers.ModelSerializer[Call]):
    agent = serializers.IntegerField(source="agent_id", allow_null=True)
    connection = serializers.IntegerField(source="connection_id", allow_null=True)
    error = serializers.SerializerMethodField()
    approval_url = serializers.SerializerMethodField()

    class Meta:
        model = Call
        fields = [
            *("id", "status", "result", "error", "truncated", "evidence", "approval_url"),
            *("created_at", "caller", "agent", "via", "connection", "connection_name", "target"),
            *("tool", "arguments", "writes", "duration_ms", "decided_by"),
            *("can_undo", "is_undone", "undo_of"),
        ]

    @extend_schema_field(CallErrorSerializer(allow_null=True))
    def get_error(self, call: Call) -> dict[str, str] | None:
        return outcomes.error_of(call)

    def get_approval_url(self, call: Call) -> str | None:
        return outcomes.page_of(call) if call.awaits_approval else None


class CallFilter(serializers.Serializer[Any]):
    agent = id_field()
    connection = id_field()
    tool = serializers.CharField(required=False)
    status = serializers.ChoiceField(Call.Status.choices, required=False)
    writes = serializers.BooleanField(required=False)
    since = serializers.DateTimeField(required=False)
    until = serializers.DateTimeField(required=False)


class DenialInput(Input):
    reason = serializers.CharField(required=False, allow_blank=True, help_text="Told to the agent.")


_SENT = dict.fromkeys((200, 202), CallSerializer)


class Calls(DataSetView):
    queryset = Call.objects.none()
    serializer_class = CallSerializer

    def rows(self) -> QuerySet[Call]:
        return calls.listed(self.access)

    @extend_schema(parameters=[CallFilter])
    def list(self, request: Request, **_: Any) -> Response:
        """List calls, newest first. An agent sees its own."""
        return self.page(calls.listed(self.access, **self.query(CallFilter)))

    @extend_schema(parameters=[CallFilter], responses={(200, "text/csv"): str})
    @action(["GET"], detail=False)
    def export(self, request: Request, **_: Any) -> StreamingHttpResponse:
        """The same list, whole, as CSV."""
        chunks = audit_export.csv_chunks(calls.listed(self.access, **self.query(CallFilter)))
        return StreamingHttpResponse(chunks, content_type="text/csv; charset=utf-8")

    @extend_schema(
        parameters=[OpenApiParameter("wait", float, description="Seconds to wait while pending.")]
    )
    def retrieve(self, request: Request, **_: Any) -> Response:
        """Read a call. Only one that wrote or asked keeps its result."""
        return self.show(self.get_object())

    @extend_schema(request=None, responses=_SENT)
    @action(["POST"], detail=True)
    def approve(self, request: Request, **_: Any) -> Response:
        """Send a pending call, once, with its stored arguments."""
        self.body(Input)  # Arguments given here would be ignored, so they are refused.
        return self._sent(approvals.approve(self.access, self.get_object()))

    @extend_schema(request=DenialInput)
    @action(["POST"], detail=True)
    def deny(self, request: Request, **_: Any) -> Response:
        """End a pending call without sending it."""
        return self.show(approvals.deny(self.access, self.get_object(), **self.body(DenialInput)))

    @extend_schema(request=None, responses=_SENT)
    @action(["POST"], detail=True)
    def undo(self, request: Request, **_: Any) -> Response:
        """Reverse a write. Refused with 409 if its target has changed since."""
        return self._sent(approvals.undo(self.access, self.get_object(), Call.Via.REST))

    def _sent(self, call: Call) -> Response:
        return self.show(call, 202 if call.status == Call.Status.PENDING else 200)
