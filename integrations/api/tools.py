"""The calling routes as DRF views: they describe them, and serve them where there is no ASGI."""

from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import OpenApiParameter, PolymorphicProxySerializer, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from ..models import Call, Policy
from ..services import loop
from . import calling


class ToolSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    connection = serializers.IntegerField(allow_null=True, help_text="Null for Tidegate's own.")
    tool = serializers.CharField()
    description = serializers.CharField()
    input_schema = serializers.DictField()
    writes = serializers.BooleanField()
    policy = serializers.ChoiceField([Policy.ALLOW, Policy.ASK])
    undoable = serializers.BooleanField()
    use_cases = serializers.ListField(child=serializers.CharField())


class ToolListSerializer(serializers.Serializer[Any]):
    results = ToolSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class ResolvedSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    slug = serializers.CharField()
    status = serializers.CharField()
    integration = serializers.CharField()
    integration_type = serializers.CharField()
    skill = serializers.CharField(help_text="Guidance for agents, in Markdown.")
    tools = ToolSerializer(many=True)


class ResolvedListSerializer(serializers.Serializer[Any]):
    results = ResolvedSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class CallErrorSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField()
    message = serializers.CharField()


class OutcomeSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    status = serializers.ChoiceField(Call.Status.choices)
    result = serializers.JSONField(allow_null=True)
    error = CallErrorSerializer(allow_null=True)
    truncated = serializers.BooleanField()
    evidence = serializers.CharField()
    approval_url = serializers.CharField(required=False, help_text="Where a person decides.")


_BEFORE = OpenApiParameter("before", str, description="A page covers 100 connections.")
_CALL: dict[str, Any] = {
    "request": {"application/json": {"type": "object", "additionalProperties": {}}},
    "parameters": [OpenApiParameter("Idempotency-Key", str, "header")],
    "responses": dict.fromkeys((200, 202, 403), OutcomeSerializer),
}


def _answer(handler: Callable[..., Any], request: Request, **parts: str) -> Response:
    headers = {name.lower(): value for name, value in request.headers.items()}
    incoming = calling.Incoming(headers, request.META.get("QUERY_STRING", ""), request.body)
    status, data = loop.run(handler(incoming, **parts))
    return Response(data, status)


class Resolve(APIView):
    @extend_schema(
        operation_id="resolve",
        parameters=[
            OpenApiParameter("all", bool, description="List every one of that type."),
            _BEFORE,
        ],
        responses=PolymorphicProxySerializer(
            "Resolution", [ResolvedSerializer, ResolvedListSerializer], None
        ),
    )
    def get(self, request: Request, **parts: str) -> Response:
        """Find the active connection of a type that was added last, with its tools."""
        return _answer(calling.resolve, request, **parts)


class CallByType(APIView):
    @extend_schema(operation_id="call_by_type", **_CALL)
    def post(self, request: Request, **parts: str) -> Response:
        """Call a tool on whichever system of this type is connected. The body is its arguments."""
        return _answer(calling.call_by_type, request, **parts)


class Tools(APIView):
    @extend_schema(operation_id="tools_list", parameters=[_BEFORE], responses=ToolListSerializer)
    def get(self, request: Request, **parts: str) -> Response:
        """List every tool that you may call."""
        return _answer(calling.list_tools, request, **parts)


class CallByName(APIView):
    @extend_schema(operation_id="call_by_name", **_CALL)
    def post(self, request: Request, **parts: str) -> Response:
        """Call a tool of one connection. The body is its arguments."""
        return _answer(calling.call_by_name, request, **parts)
