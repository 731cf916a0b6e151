"""Records: listing, searching and restoring them."""

from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Record
from ..services.access import Access, find
from ..services.search import finder
from ..services.sync import deletions, records
from .base import DataSetView, id_field
from .drf import MAX_PAGE_SIZE, PAGE_SIZE, next_link


class RecordSerializer(serializers.ModelSerializer[Record]):
    class Meta:
        model = Record
        fields = [
            "id",
            "connection",
            "external_id",
            "title",
            "text",
            "url",
            "data",
            "updated_at",
            "synced_at",
            "deleted_at",
        ]


class HitSerializer(RecordSerializer):
    snippet = serializers.CharField(required=False, help_text="With `q`. Plain text.")

    class Meta(RecordSerializer.Meta):
        fields = [*RecordSerializer.Meta.fields, "snippet"]


@extend_schema_serializer(many=False)
class RecordPageSerializer(serializers.Serializer[Any]):
    results = HitSerializer(many=True)
    next = serializers.CharField(allow_null=True)
    catching_up = serializers.BooleanField(
        required=False, help_text="With `q`: some stored records cannot be found yet."
    )


class RecordFilter(serializers.Serializer[Any]):
    connection = id_field()
    limit = serializers.IntegerField(default=PAGE_SIZE, min_value=1, max_value=MAX_PAGE_SIZE)
    offset = serializers.IntegerField(
        default=0, min_value=0, max_value=finder.MAX_OFFSET, help_text="With `q`: matches to skip."
    )


class DeletedFilter(serializers.Serializer[Any]):
    connection = id_field()


class RecordView(DataSetView):
    queryset = Record.objects.none()

    @cached_property
    def access(self) -> Access:
        return records.narrowed(super().access)


class Records(RecordView):
    serializer_class = RecordSerializer

    def rows(self) -> QuerySet[Record]:
        return records.listed(self.access)

    @extend_schema(
        parameters=[
            OpenApiParameter("q", description="Words to look for. The best match comes first."),
            OpenApiParameter("before", description="Without `q`: from the `next` link."),
            RecordFilter,
        ],
        responses=RecordPageSerializer,
    )
    def list(self, request: Request, **_: Any) -> Response:
        """List or search synced records. An agent sees those of its granted connections."""
        given = self.query(RecordFilter)
        # Not a serializer's field, which would refuse some characters.
        if not (query := request.query_params.get("q", "").strip()):
            return self._whole_page(records.listed(self.access, connection=given.get("connection")))
        found = finder.search(self.access, query, **given)
        shown = self.get_serializer(records.whole([hit.record.pk for hit in found.hits]), many=True)
        results = [
            row | {"snippet": str(hit.snippet)}
            for row, hit in zip(shown.data, found.hits, strict=False)
        ]
        has_more = found.has_more or len(results) < len(found.hits)
        url = next_link(request, "offset", given["offset"] + len(results)) if has_more else None
        return Response({"results": results, "next": url, "catching_up": found.is_catching_up})

    def retrieve(self, request: Request, **_: Any) -> Response:
        """Read a record."""
        return self.show(self.get_object())

    @extend_schema(parameters=[DeletedFilter], responses=RecordSerializer(many=True))
    @action(["GET"], detail=False)
    def deleted(self, request: Request, **_: Any) -> Response:
        """List the deleted records that can still be restored."""
        return self._whole_page(deletions.restorable(self.access, **self.query(DeletedFilter)))

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def restore(self, request: Request, id: str, **_: Any) -> Response:
        """Bring back a deleted record. The next complete listing deletes it again if it is gone."""
        deletions.restore(self.access, find(deletions.restorable(self.access), id))
        return self.show(self.get_object())

    def _whole_page(self, rows: QuerySet[Record]) -> Response:
        pks = [record.pk for record in self.paginate_queryset(rows.only("pk")) or []]
        loaded = records.whole(pks)
        response = self.get_paginated_response(self.get_serializer(loaded, many=True).data)
        if len(loaded) < len(pks):
            response.data["next"] = next_link(self.request, "before", loaded[-1].pk)
        return response
