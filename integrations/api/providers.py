"""The stored tools of a connection that provides them."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Catalogue, Connection
from ..services.calling import catalogues
from ..services.connecting import connections
from .base import DataSetView, Input

ACTIONS: dict[str, Any] = {"get": "retrieve", "post": "refresh", "patch": "partial_update"}


class ListedToolSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    writes = serializers.BooleanField()
    needs_review = serializers.BooleanField()
    definition = serializers.DictField()
    reviewed = serializers.DictField(
        allow_null=True, help_text="Its definition when last reviewed."
    )


class CatalogueSerializer(serializers.ModelSerializer[Catalogue]):
    tools = serializers.SerializerMethodField()
    digest = serializers.CharField(source="connection.catalogue_digest")

    class Meta:
        model = Catalogue
        fields = ["listed_at", "error", "tools", "skipped", "digest"]

    @extend_schema_field(ListedToolSerializer(many=True))
    def get_tools(self, catalogue: Catalogue) -> Any:
        return ListedToolSerializer(catalogues.listed(catalogue), many=True).data


class ReviewInput(Input):
    writes = serializers.DictField(child=serializers.BooleanField(), help_text="By tool.")
    seen = serializers.CharField(
        required=False, help_text="The `digest` that you read. Refused if the tools changed since."
    )


class Catalogues(DataSetView):
    queryset = Connection.objects.none()
    serializer_class = CatalogueSerializer

    def rows(self) -> QuerySet[Connection]:
        return connections.listed(self.access)

    def retrieve(self, request: Request, **_: Any) -> Response:
        """Read what the provider last listed, or why it could not."""
        return self.show(catalogues.of(self.access, self.get_object()))

    @extend_schema(request=None)
    def refresh(self, request: Request, **_: Any) -> Response:
        """List the provider's tools again now."""
        return self.show(catalogues.refresh(self.access, self.get_object()))

    @extend_schema(request=ReviewInput)
    def partial_update(self, request: Request, **_: Any) -> Response:
        """Accept tools as they are now, and say of each whether it writes."""
        catalogues.review(self.access, self.get_object(), **self.body(ReviewInput))
        return self.retrieve(request)
