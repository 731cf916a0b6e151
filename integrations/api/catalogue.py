"""The integrations and types that are installed."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from ..registry import Entry, registry
from ..services.connecting.oauth import callback_url


class IntegrationSerializer(serializers.Serializer[Entry]):
    type = serializers.CharField(source="id", help_text="What a connection's `integration` names.")
    name = serializers.CharField()
    description = serializers.CharField()
    setup_steps = serializers.SerializerMethodField()
    integration_type = serializers.CharField(source="type_id")
    integration_type_name = serializers.CharField(source="type_name")
    allows_multiple_instances = serializers.BooleanField(source="cls.ALLOWS_MULTIPLE_INSTANCES")
    syncs = serializers.BooleanField()
    oauth = serializers.SerializerMethodField()
    tools = serializers.SerializerMethodField()
    config_schema = serializers.DictField()

    def get_setup_steps(self, entry: Entry) -> list[str]:
        """What a person does to connect it, in order. Plain text, with code in backticks."""
        return entry.setup_steps(callback_url())

    def get_oauth(self, entry: Entry) -> bool:
        """Whether it can be connected by OAuth."""
        return entry.oauth is not None

    def get_tools(self, entry: Entry) -> list[str]:
        return list(entry.tools)


class IntegrationTypeSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(help_text="What `resolve/` and grants name.")
    name = serializers.CharField()
    integrations = IntegrationSerializer(many=True)


class IntegrationListSerializer(serializers.Serializer[Any]):
    results = IntegrationSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class IntegrationTypeListSerializer(serializers.Serializer[Any]):
    results = IntegrationTypeSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class Integrations(APIView):
    @extend_schema(
        parameters=[
            OpenApiParameter("q", description="Words in a name, type, description or use.")
        ],
        responses=IntegrationListSerializer,
        operation_id="integrations_list",
    )
    def get(self, request: Request) -> Response:
        """List the integrations that can be connected, each with the schema of its settings."""
        found = registry().search(request.query_params.get("q", ""))
        return Response(IntegrationListSerializer({"results": found}).data)


class IntegrationTypes(APIView):
    @extend_schema(responses=IntegrationTypeListSerializer, operation_id="integration_types_list")
    def get(self, request: Request) -> Response:
        """List the integration types, each with the integrations that implement it."""
        entries = registry().integrations.values()
        types = [
            {
                "id": id,
                "name": declaration.INTEGRATION_TYPE_NAME,
                "integrations": [entry for entry in entries if id in entry.types],
            }
            for id, declaration in sorted(registry().types.items())
        ]
        return Response(IntegrationTypeListSerializer({"results": types}).data)
